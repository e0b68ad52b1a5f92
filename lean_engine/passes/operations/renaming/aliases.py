"""The deprecated aliases that keep locked names working. They need nothing but Lean itself."""

import re
from collections.abc import Iterable
from datetime import date

from lean_engine.passes.deletion.layout import Layout
from lean_engine.passes.deletion.variables import binders_of
from lean_engine.passes.operations.renaming.place import Place
from lean_engine.passes.operations.renaming.uses import Replacement
from lean_engine.snapshot.module import Constant
from lean_engine.syntax.layout import MAX_COLUMNS
from lean_engine.syntax.names import NAME, ROOT, parent
from lean_engine.syntax.source import code_tokens

INCLUDE = "Lean.Parser.Command.include"


def aliases_after(place: Place, constants: Iterable[Constant]) -> Replacement:
    """For the constants of one command."""
    end = Layout(place.module, ()).with_comments(place.index)[1]
    indentation = " " * (place.command.start - place.shift)
    blocks = ("\n".join(indentation + line for line in _alias(place, c)) for c in constants)
    gap = "\n" if re.match(r"\n[ \t]*\S", place.module.source[end:]) else ""
    return end, end, "".join(f"\n\n{block}" for block in blocks) + gap


def _alias(place: Place, constant: Constant) -> list[str]:
    name = place.declaration_name(constant.label)
    new = place.plan.name(constant.label)
    # `theorem A.b` is read inside `A`, where a short name could mean another.
    target = place.declaration_name(new) if not parent(name) else new
    if place.plan.is_cautious or target in place.locals or target.startswith(ROOT):
        target = new if parent(new) else ROOT + new
    if "protected" in constant.traits:
        target = new
    attributes = (
        ["match_pattern"] if constant.kind == "constructor" and not constant.is_proof else []
    )
    attributes.append(f'deprecated {target} (since := "{date.today()}")')
    if constant.is_proof:
        head, value = f"theorem {name} : type_of% @{target} :=", f"@{target}"
    else:
        head, value = f"abbrev {name} :=", f"@{target}"
    head = " ".join([*_modifiers(place, constant), head])
    fits = len(f"{head} {value}") <= MAX_COLUMNS
    declaration = [f"{head} {value}"] if fits else [head, f"  {value}"]
    return [*_omissions(place, constant), f"@[{', '.join(attributes)}]", *declaration]


def _modifiers(place: Place, constant: Constant) -> list[str]:
    span = place.module.references.declarations.get(constant.id, (place.command.end, 0))
    written = {t.text for t in code_tokens(place.module.source[place.command.start : span[0]])}
    is_code = constant.kind in ("def", "opaque", "axiom") and not constant.is_proof
    flags = {
        "public": "public" in written,
        "protected": "protected" in constant.traits and constant.kind != "constructor",
        "meta": "meta" in written,
        "noncomputable": is_code and "computable" not in constant.traits,
        "unsafe": constant.unsafe,
    }
    return [word for word, applies in flags.items() if applies]


def _omissions(place: Place, constant: Constant) -> list[str]:
    """Lean adds some variables to each theorem, but the alias has them through its target."""
    module, settings = place.module, place.command.scope.settings
    binders = [binder for index in settings for binder in binders_of(module, index)]
    variables = {name for binder in binders for name in binder.names}
    included = [
        token.text
        for command in (module.commands[index] for index in settings)
        if command.kind == INCLUDE
        for token in code_tokens(module.text_of(command))[1:]
    ]
    included += [
        binder.written_names or re.sub(NAME, lambda name: _respelled(place, name[0]), binder.text)
        for binder in binders
        if binder.is_instance and not binder.mentions & variables
    ]
    return [f"omit {' '.join(included)} in"] if included and constant.is_proof else []


def _respelled(place: Place, written: str) -> str:
    label = place.meant_by(written)
    return place.respelled(label, written) if label else written
