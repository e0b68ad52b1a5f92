"""Finds the declarations that nothing needs."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from lean_engine.snapshot import Command, Constant, Module, Snapshot, reach
from lean_engine.source import scan

# These only tell the compiler or unifier how to treat a definition where it is named.
PASSIVE_ATTRIBUTE = re.compile(
    r"(inline|noinline|specialize|(ir|semi)?reducible|expose|(backward_)?defeq)\b"
)
PLAIN_KINDS = ("theorem", "def", "inductive", "opaque")


@dataclass(frozen=True)
class Unused:
    module: Module
    command: Command
    declarations: list[Constant]


def words_in(text: str) -> set[str]:
    """The last parts of the names in code, and of those that comments quote."""
    words = set()
    for token in scan(text):
        if token.kind == "name":
            words.update(token.text.split("."))
        elif token.kind in ("comment", "string"):
            for quoted in re.findall(r"[`{]([^`{}\n]+)[`}]", token.text):
                words.update(re.split(r"[.\s()]+", quoted))
    return words


def _may_go(snapshot: Snapshot, declarations: list[Constant]) -> bool:
    """An instance, simp lemma or notation can be needed without appearing in any term."""
    return bool(declarations) and all(
        declaration.kind in PLAIN_KINDS
        and declaration.label != "main"
        and all(PASSIVE_ATTRIBUTE.match(a) for a in snapshot.attributes.get(declaration.name, ()))
        for declaration in declarations
    )


def find_unused(snapshot: Snapshot, needed: Iterable[str], other_text: str = "") -> list[Unused]:
    """The commands that the needed declarations, and any other Lean text, do not reach.

    A mention counts as a use: `simp [lemma]` needs a `rfl` lemma that its proof term omits.
    """
    edges: dict[str, list[str]] = defaultdict(list)
    starts = [*needed, *(open_goal.id for open_goal in snapshot.sorried), *words_in(other_text)]
    removable = {}
    for module in snapshot.modules.values():
        position = 0
        for index, command in enumerate(module.commands):
            node = f"{module.name} #{index}"
            declarations = module.declared_by[index]
            starts += words_in(module.source[position : command.start])
            position = command.end
            own_names = {c.label.rpartition(".")[2] for c in declarations}
            edges[node] += words_in(module.text_of(command)) - own_names
            if _may_go(snapshot, declarations):
                removable[node] = Unused(module, command, declarations)
            else:
                starts.append(node)
        starts += words_in(module.source[position:])
        for constant in module.constants:
            edges[constant.id] += constant.uses
            edges[constant.id] += [
                snapshot.by_name[name].id
                for name in constant.companions
                if name in snapshot.by_name
            ]
            owner = snapshot.owner(constant)
            if constant.written:
                node = f"{module.name} #{constant.command}"
                edges[constant.id].append(node)
                edges[node].append(constant.id)
                edges[constant.label.rpartition(".")[2]].append(constant.id)
            elif not constant.auxiliary:
                edges[constant.id].append(owner.id)
    alive = set(reach(starts, edges))
    return [unused for node, unused in removable.items() if node not in alive]
