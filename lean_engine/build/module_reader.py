"""Turns the probe's answers about one built module into its part of a snapshot."""

import re
from bisect import bisect_left
from typing import Any

from lean_engine.build.scope_reader import read_scopes
from lean_engine.snapshot.attributes import SHOWN_BY_TRAITS
from lean_engine.snapshot.kinds import MUTUAL
from lean_engine.snapshot.module import (
    Command,
    Constant,
    Effect,
    Message,
    Module,
    References,
    Shape,
    Variable,
)
from lean_engine.syntax.source import character_offsets, measure
from plumbing.files import digest

# The number of an example's `native_decide` axiom depends on the commands above, so it is dropped.
EXAMPLE_AXIOM_NUMBER = re.compile(r"(\b_example\..*?)(_\d+)+$")
LET_NODE = re.compile(r";L\d+ \d+ \d+;")


def _shape(raw: dict[str, Any]) -> Shape:
    # The probe puts a space before the project's constants. A library's go into the digest.
    library = [None if ref.startswith(" ") else ref for ref in raw["refs"]]
    own = [ref[1:] for ref in raw["refs"] if ref.startswith(" ")]
    plain = _shape(raw["plain"]) if raw.get("plain") else None
    return Shape(digest=digest(raw["text"], library), refs=own, plain=plain)


def _variable(raw: dict[str, Any], offsets: list[int]) -> Variable:
    names = [(offsets[start], offsets[end]) for start, end in raw["names"]]
    return Variable(
        start=offsets[raw["start"]], end=offsets[raw["end"]], kind=raw["kind"], names=names
    )


def _commands(source: str, measured: dict[str, Any]) -> list[Command]:
    offsets = character_offsets(source)
    line_ends = [index for index, letter in enumerate(source) if letter == "\n"]
    commands = []
    for raw in measured["commands"]:
        places = {
            key: None if raw[key] is None else offsets[raw[key]]
            for key in ("start", "end", "body_start")
        }
        line = bisect_left(line_ends, offsets[raw["start"]]) + 1
        variables = [_variable(variable, offsets) for variable in raw["variables"]]
        commands.append(
            Command.model_validate(raw | places | {"line": line, "variables": variables})
        )
    return commands


def _scaffolding(measured: dict[str, Any], inspected: dict[str, Any]) -> set[str]:
    """Constants that have a place in the source but do not count as declarations.

    These are the parsers of local notation, and the steps that a proof names with `let rec` or
    `where`. Nothing outside their command or file is meant to use them.
    """
    attributes = measured["attributes"]
    found = {name for name, words in attributes if re.match(r"local \S+_parser\b", words)}
    attributed = {name for name, words in attributes if words not in SHOWN_BY_TRAITS}
    theorems = {raw["name"] for raw in inspected["constants"] if raw["kind"] == "theorem"}
    steps = {raw["name"] for raw in inspected["constants"] if raw["is_proof"]} - attributed
    for command in measured["commands"]:
        written = {d["name"]: d for d in command["declared"] if d["written"]}
        for name, described in written.items():
            parents = {other for other in written if name.startswith(f"{other}.")}
            is_step = described["spelled"] and name in steps and not described["doc"]
            if parents & theorems or (parents and is_step and MUTUAL not in command["kinds"]):
                found.add(name)
    return found


def _equation_options(command: Command) -> list[str]:
    """The options that decide which equation lemmas an importer derives from a definition."""
    options = dict(command.inherited_options + command.own_options)
    return [f"{name} {value}" for name, value in options.items() if ".eqns." in name]


def read_module(
    identity: dict[str, Any],
    source: str,
    warnings: list[Message],
    measured: dict[str, Any],
    inspected: dict[str, Any],
    references: References,
) -> Module:
    """`measured` and `inspected` are the probe's answers to the requests of those names."""
    module = identity["name"]
    commands = _commands(source, measured)
    *scopes, final_scope = read_scopes(source, commands, measured)
    for command, scope in zip(commands, scopes, strict=True):
        command.scope = scope
    theorems = {raw["name"] for raw in inspected["constants"] if raw["kind"] == "theorem"}
    scaffolding = _scaffolding(measured, inspected)
    facts: dict[str, dict[str, Any]] = {}
    for index, raw in enumerate(measured["commands"]):
        place = {"command": index, "line": commands[index].line}
        for described in raw["declared"]:
            written = described["written"] and described["name"] not in scaffolding
            line = described["line"] or commands[index].line
            facts[described["name"]] = described | place | {"written": written, "line": line}
            if written and described["name"] not in theorems:
                described["traits"] += _equation_options(commands[index])
        for name in raw["examples"]:
            example = {"written": True, "kind": "example", "label": "example", "doc": raw["doc"]}
            facts[name] = place | example
    constants = [
        Constant.model_validate(
            raw
            | facts.get(raw["name"], {})
            | {"id": f"{module} {raw['name']}", "module": module, "unsafe": raw["unsafe_"]}
            | {"type": _shape(raw["type"]), "body": _shape(raw["body"])}
            | {"library_mentions": [ref for ref in raw["type"]["refs"] if not ref.startswith(" ")]}
            | {"axioms": [EXAMPLE_AXIOM_NUMBER.sub(r"\1", name) for name in raw["axioms"]]}
            | {"evaluations": [(axiom, _shape(claim)) for axiom, claim in raw["evaluations"]]}
            | {"has_let": LET_NODE.search(raw["type"]["text"]) is not None}
        )
        for raw in inspected["constants"]
    ]
    return Module(
        **identity,
        source=source,
        size=measure(source),
        is_module=inspected["is_module"],
        imports=inspected["imports"],
        rivals=measured["rivals"],
        gives=inspected["gives"],
        options=dict(measured["options"]),
        commands=commands,
        constants=sorted(constants, key=lambda constant: (constant.line, constant.name)),
        attributes=measured["attributes"],
        effects=[
            Effect(**raw, id=f"{module} #{index}", module=module, shape=_shape(shape))
            for index, (raw, shape) in enumerate(
                zip(measured["effects"], inspected["effects"], strict=True)
            )
        ],
        warnings=warnings,
        replay_error=inspected["replay_error"],
        final_scope=final_scope,
        references=references,
    )
