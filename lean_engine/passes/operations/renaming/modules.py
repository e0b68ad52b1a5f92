"""The edits to one module that can use a renamed declaration."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from lean_engine.passes.change_sets import TextEdit
from lean_engine.passes.operations.project_bench import ProjectBench
from lean_engine.passes.operations.renaming import prose, scopes
from lean_engine.passes.operations.renaming.aliases import aliases_after
from lean_engine.passes.operations.renaming.layout import realigned, rewrapped
from lean_engine.passes.operations.renaming.place import Place
from lean_engine.passes.operations.renaming.plan import Plan
from lean_engine.passes.operations.renaming.unresolved import unresolved_replacements
from lean_engine.passes.operations.renaming.uses import Replacement, replacements_for
from lean_engine.snapshot.module import Constant, Module, References, Span
from lean_engine.syntax.names import bare, is_within, label_of, last, omitted, parent, parts
from lean_engine.syntax.source import NAME_PART


def plain_replacements(plan: Plan, text: str, references: References) -> list[Replacement] | None:
    """For a module where one word simply takes another's place, so that Lean need not read it.

    None unless the new word is nowhere in it, and the old one only where Lean resolved it.
    """
    old, new = last(plan.old), last(plan.new)
    declares_some = any(is_within(label_of(i), plan.old) for i in references.declarations)
    if declares_some or plan.invented or parent(plan.old) != parent(plan.new):
        return None
    if old in text and re.search(r"\b(hiding|export)\b", text):
        return None
    covered = {
        offset
        for identifier, spans in references.uses.items()
        if is_within(label := label_of(identifier), plan.old) and parts(label).count(old) == 1
        for span in spans
        for offset in range(*span)
    }
    # Lean's messages put names between apostrophes.
    spellings = {bare(word) + quote for word in (old, new) for quote in ("", "'")}
    words = [word for word in re.finditer(NAME_PART, text) if bare(word[0]) in spellings]
    if any(word[0] != old or word.start() not in covered for word in words):
        return None
    return [(*word.span(), new) for word in words]


def as_edits(path: str, text: str, replacements: Iterable[Replacement]) -> list[TextEdit]:
    """Of two insertions at one place, the later is for the outer term, and so goes first."""
    found: dict[Span, str] = {}
    for start, end, new in replacements:
        found[start, end] = new + found.get((start, end), "") if start == end else new
    return [
        TextEdit(path, start, text[start:end], new)
        for (start, end), new in sorted(found.items())
        if new != text[start:end]
    ]


class ModuleRenamer:
    """Collects the edits to one module that can use the renamed declaration."""

    def __init__(
        self, bench: ProjectBench, module: Module, renamed: Constant, aliased: list[Constant]
    ) -> None:
        self._snapshot, self._module, self._renamed = bench.snapshot, module, renamed
        self._draft = bench.draft(module)
        self._aliased = [constant for constant in aliased if constant.module == module.name]
        references = bench.tree.references(module.name)
        self._declarations = references.declarations
        self._uses: dict[Span, list[str]] = defaultdict(list)
        for identifier, spans in references.uses.items():
            for span in spans:
                self._uses[span].append(identifier)
        self._resolved = bytearray(len(module.source))
        for start, end in (*self._uses, *self._declarations.values()):
            self._resolved[start:end] = b"\1" * (end - start)

    def edits(self, plan: Plan) -> list[TextEdit]:
        module = self._module
        places = [Place(plan, self._draft, i, self._resolved) for i in range(len(module.commands))]

        def place_at(offset: int) -> Place | None:
            """The command around an offset, or else the next."""
            index = bisect_right(module.commands, offset, key=lambda command: command.end)
            return places[index] if index < len(places) else None

        found = [*prose.comment_replacements(plan, module.source, place_at)]
        for place in places:
            if any(last(plan.old) in parts(token.text) for token in place.unresolved()):
                found += unresolved_replacements(place, self._snapshot, self._renamed)
                found += scopes.namespace_replacements(place)
            if own := [constant for constant in self._aliased if constant.command == place.index]:
                found.append(aliases_after(place, own))
        for span in sorted(self._uses.keys() - self._declarations.values()):
            found += self._use(at, span) if (at := place_at(span[0])) else ()
        for identifier, (start, end) in self._declarations.items():
            written = module.source[start:end]
            if (at := place_at(start)) and last(bare(written)) == last(label_of(identifier)):
                found.append((start, end, at.declaring(label_of(identifier), written)))
        edits = realigned(module.source, as_edits(module.path, module.source, found))
        edits = [replace(edit, declarations=_labels(place_at(edit.start))) for edit in edits]
        return rewrapped(self._draft, edits)

    def _use(self, place: Place, span: Span) -> Iterator[Replacement]:
        written = self._module.source[span[0] : span[1]]
        # Lean may record several constants for one name, such as `f` and `f.eq_1`.
        identifier = min(self._uses[span], key=lambda i: omitted(label_of(i), written) is None)
        label = label_of(identifier)
        if place.plan.name(label) != label and (listing := scopes.list_around(place, span[0])):
            return scopes.list_replacements(place, listing, span[0], label)
        return replacements_for(place, span, label, self._snapshot.constants.get(identifier))


def _labels(place: Place | None) -> tuple[str, ...]:
    return tuple(d.label for d in place.module.declared_by[place.index]) if place else ()
