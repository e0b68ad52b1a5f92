"""What may need a command without naming it or leaving it in a term.

A `rfl` lemma for `simp`, a coercion and a notation can all act without a trace. They can only do
so where the things that they are about occur.
"""

from collections.abc import Collection, Iterator
from itertools import takewhile

from lean_engine.snapshot.attributes import (
    HINTS,
    INITIALIZERS,
    SHOWN_BY_TRAITS,
    acts_only_where_named,
)
from lean_engine.snapshot.module import Constant, Effect, Module
from lean_engine.snapshot.snapshot import Snapshot
from lean_engine.syntax.source import code_tokens

PLAIN_KINDS = ("theorem", "def", "inductive", "opaque")
# A theorem with one of these stands in the term of any proof that it helps.
LEAVES_A_TRACE = ("simp", "grind", "ext", "refl", "symm", "trans", "congr", "aesop", "gcongr")

Trigger = frozenset[str]
"""The ids of constants. Once all are needed, so is the command. So an empty one always is."""
ALWAYS = Trigger()


def acts_only_by_name(snapshot: Snapshot, module: Module, index: int) -> bool:
    """Whether it only declares things, none of which has an attribute that Lean searches by."""
    declarations = module.declared_by[index]
    attributes = (a for d in declarations for a in snapshot.attributes.get(d.name, ()))
    return (
        bool(declarations)
        and _is_plain(module, index)
        and all(words.split()[0] in HINTS | SHOWN_BY_TRAITS for words in attributes)
    )


def _is_plain(module: Module, index: int) -> bool:
    return all(d.kind in PLAIN_KINDS and d.label != "main" for d in module.declared_by[index]) and (
        not any(e.command == index and e.kind != "attribute" for e in module.effects)
    )


def notation_of(module: Module, index: int) -> str | None:
    """If it declares syntax, the longest piece of text that any use of it has."""
    if not any(c.is_syntax and c.command == index for c in module.constants):
        return None
    tokens = code_tokens(module.text_of(module.commands[index]))
    pattern = takewhile(lambda token: token.text != "=>", tokens)
    return max((t.text.strip('" ') for t in pattern if t.kind == "string"), key=len, default="")


def triggers(
    snapshot: Snapshot, module: Module, index: int, unlocked: Collection[str]
) -> set[Trigger]:
    """`unlocked` are the ids of the effects that no importer of the roots can notice."""
    effects = [effect for effect in module.effects if effect.command == index]
    effects = [e for e in effects if e.name not in HINTS | SHOWN_BY_TRAITS]
    is_held = any(e.id not in unlocked or e.name in (*INITIALIZERS, "export") for e in effects)
    notation = notation_of(module, index)
    if is_held or not _is_plain(module, index) or notation == "":
        return {ALWAYS}
    if notation:
        return set()
    if not effects and not module.declared_by[index]:
        return {ALWAYS}
    found = {trigger for effect in effects for trigger in _of_effect(snapshot, effect)}
    for declaration in module.declared_by[index]:
        # A local attribute is not an effect.
        if any(a.startswith("local ") for a in snapshot.attributes.get(declaration.name, ())):
            found.add(_subject_of(snapshot, declaration))
    return found


def _of_effect(snapshot: Snapshot, effect: Effect) -> Iterator[Trigger]:
    target = snapshot.target_of(effect)
    named = [snapshot.constants.get(ref) for ref in effect.shape.refs]
    named += map(snapshot.by_name.get, effect.arguments)
    if parsers := [constant for constant in named if constant and constant.is_syntax]:
        yield from (Trigger([parser.id]) for parser in parsers)
    elif not target or target.auxiliary:
        yield ALWAYS
    else:
        yield Trigger([target.id])
        is_visible = effect.name in LEAVES_A_TRACE and target.is_proof and not _is_rfl(target)
        if not is_visible and not acts_only_where_named(effect, target):
            arguments = (snapshot.by_name.get(name) for name in effect.arguments)
            yield _subject_of(snapshot, target) | {each.id for each in arguments if each}


def _is_rfl(theorem: Constant) -> bool:
    return any(trait.endswith("defeq") for trait in theorem.traits)


def _subject_of(snapshot: Snapshot, constant: Constant) -> Trigger:
    return Trigger(snapshot.flattened(constant.type).refs)
