"""The operations by name, for all who take one as words."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from lean_engine.passes.change_sets import ChangeSet
from lean_engine.passes.operations.delete import delete, require_uncited
from lean_engine.passes.operations.drop_hypothesis import drop_hypothesis
from lean_engine.passes.operations.extract import extract
from lean_engine.passes.operations.inline import inline
from lean_engine.passes.operations.merge import merge, merge_into_library
from lean_engine.passes.operations.move import move
from lean_engine.passes.operations.project_bench import ProjectBench, UnknownName, suggestion
from lean_engine.passes.operations.rename import rename
from lean_engine.passes.operations.rename_module import rename_module
from lean_engine.snapshot.module import Constant
from lean_engine.syntax.names import NAME, ROOT
from plumbing.errors import SetupError


@dataclass(frozen=True)
class Operation:
    arguments: str
    """As in a line of usage. One that ends in `...` may be repeated."""
    run: Callable[..., ChangeSet]
    """Takes a `ProjectBench`, and each argument as a string."""


def _to_remove(bench: ProjectBench, name: str) -> Constant:
    require_uncited(bench, [declaration := bench.find_with_users(name)])
    return declaration


def _merge(bench: ProjectBench, duplicate: str, survivor: str) -> ChangeSet:
    old = bench.find_with_users(duplicate)
    try:
        kept = bench.find(survivor)
    except UnknownName:
        if change := merge_into_library(bench, old, survivor.removeprefix(ROOT)):
            return change
        raise
    return merge(bench, old, kept)


OPERATIONS = {
    "rename": Operation("OLD NEW", lambda bench, old, new: rename(bench, bench.find(old), new)),
    "rename-module": Operation("OLD NEW", rename_module),
    "move": Operation(
        "NAME... MODULE",
        lambda bench, *words: move(bench, [*map(bench.find, words[:-1])], words[-1]),
    ),
    "inline": Operation("NAME", lambda bench, name: inline(bench, _to_remove(bench, name))),
    "extract": Operation(
        "NAME HAVE NEW", lambda bench, name, have, new: extract(bench, bench.find(name), have, new)
    ),
    "merge": Operation("DUPLICATE SURVIVOR", _merge),
    "drop-hypothesis": Operation(
        "NAME HYPOTHESIS",
        lambda bench, name, dropped: drop_hypothesis(bench, bench.find_with_users(name), dropped),
    ),
    "delete": Operation("NAME...", lambda bench, *names: delete(bench, [*map(bench.find, names)])),
}


def operation_for(words: Sequence[str]) -> Operation:
    """Checks all that can be checked without the project."""
    name, *given = words
    if name not in OPERATIONS:
        known = f"Choose one of: {', '.join(OPERATIONS)}.{suggestion(name, OPERATIONS)}"
        raise SetupError(f"There is no operation `{name}`. {known}")
    arguments = OPERATIONS[name].arguments
    extra = len(given) - len(arguments.split())
    if extra < 0 or (extra and "..." not in arguments):
        raise SetupError(f"That is the wrong number of arguments. Write `{name} {arguments}`.")
    for word in given:
        if word.endswith(".lean") or not all(map(NAME.fullmatch, word.split(":", "«" not in word))):
            raise SetupError(
                f"`{word}` is not a Lean name. Write a declaration like `MyLib.length_map`, "
                "and a module like `MyLib.Basic`."
            )
    return OPERATIONS[name]


def perform(bench: ProjectBench, words: Sequence[str]) -> ChangeSet:
    """An operation's name and arguments give its change, checked by Lean. Raises `Refused`."""
    return bench.first_sound([operation_for(words).run(bench, *words[1:])])
