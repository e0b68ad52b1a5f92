"""Ties a task in words to the declarations and files that it names."""

import re
from dataclasses import replace

from gates.policy import Policy
from lean_engine.snapshot.module import Constant
from lean_engine.snapshot.snapshot import Snapshot
from lean_engine.snapshot.trust import matches
from lean_engine.syntax.source import NAME_PART
from loops.planning.predicates import FORMS, parse_predicate
from loops.planning.task import Task
from loops.state.checklist_syntax import Item

MOST_MEANINGS_OF_A_NAME = 5
NAME = rf"{NAME_PART}(?:\.{NAME_PART})*"
RESTATING = "delete|remove|rename|restate|generali[sz]e"
# Only the direct object of the opening verb is taken to be what a task is about.
OBJECT = re.compile(
    rf"\**({RESTATING}|golf|shorten|simplify|compress|inline|merge|split|refactor|rewrite)"
    rf"(?: (?:the|proof|of|lemma|theorem|definition|unused))* `({NAME})`"
    r"(?! from\b| calls?\b| uses?\b)",
    re.IGNORECASE,
)
PROSE = re.compile(
    r"\b(doc[- ]?(string|comment)s?|docs?|documentation|headers?|headings?|licen[cs]es?|copyright"
    r"|comments?|typos?|spelling|prose|wording|reword)\b",
    re.IGNORECASE,
)
FILE_PROSE = re.compile(r"\b(module|file)[- ]doc|\b(header|heading|licen[cs]e|copyright)", re.I)


def _named_in(text: str, snapshot: Snapshot) -> tuple[list[Constant], list[str]]:
    """The declarations and the files that a text names between backticks."""
    quoted = re.findall(r"`([^`]+)`", text)
    declarations = [
        declaration
        for name in quoted
        if re.fullmatch(NAME, name)
        for declaration in snapshot.named(name)[:MOST_MEANINGS_OF_A_NAME]
    ]
    files = [
        module.path
        for module in snapshot.modules.values()
        if any(name == module.name or f"/{module.path}".endswith(f"/{name}") for name in quoted)
    ]
    return declarations, files


def _must_change(item: Item, snapshot: Snapshot) -> tuple[str, ...]:
    """The declarations that the item asks to delete, rename or restate."""
    names = []
    if (opening := OBJECT.match(item.text)) and re.fullmatch(RESTATING, opening[1].lower()):
        names.append(opening[2])
    for check in item.checks:
        predicate = parse_predicate(check.text) if check.directive == "DONE_WHEN" else None
        if predicate and predicate.form == "absent":
            names.append(predicate.subject)
    # A name that fits several declarations is no certain obstacle.
    return tuple(found[0].label for name in names if len(found := snapshot.named(name)) == 1)


def _may_reword(text: str, labels: list[str], files: list[str]) -> tuple[str, ...]:
    """If a task is about prose, the declarations and files whose prose it unlocks."""
    if not PROSE.search(re.sub(r"`[^`]+`", "", text)):
        return ()
    # In "the docstring of `f` in `A.lean`", the file only says where to look.
    if labels and not FILE_PROSE.search(text):
        return tuple(labels)
    return (*labels, *files)


def _written_task(item: Item, snapshot: Snapshot) -> Task:
    """The task of an item that a person or a model wrote. Its words are all there is to go by."""
    declarations, files = _named_in(item.text, snapshot)
    labels = [declaration.label for declaration in declarations]
    return Task(
        item.text,
        files=tuple(dict.fromkeys([*files, *map(snapshot.path_of, declarations)])),
        declarations=tuple(dict.fromkeys(labels)),
        must_change=_must_change(item, snapshot),
        may_reword=_may_reword(item.text, labels, files),
        details=f"It is part of: {item.parent.text}" if item.parent else "",
    )


def task_from(item: Item, snapshot: Snapshot, found: Task | None = None) -> Task:
    """The task of a checklist item. `found` is the audit's task with the same text, if any."""
    task = found or _written_task(item, snapshot)
    granted = item.granted("MAY_CHANGE")
    # People leave out namespaces.
    full_names = tuple(d.label for name in granted for d in snapshot.named(name))
    return replace(
        task,
        checks=item.checks,
        may_change=tuple(dict.fromkeys(task.may_change + granted + full_names)),
        waive=item.granted("WAIVE"),
        depth=item.depth,
    )


def obstacle(task: Task, snapshot: Snapshot, policy: Policy, locked: set[str]) -> str | None:
    """Why no worker could do a task, or None if one could."""
    if task.obstacle:
        return task.obstacle
    for check in task.checks:
        if check.directive == "DONE_WHEN" and not parse_predicate(check.text):
            return f"`{check}` is not understood. Write one of: {FORMS}"
    opening = OBJECT.match(task.text) if task.examined is None else None
    if opening and not snapshot.named(opening[2]) and not task.files:
        word = re.compile(rf"(?<![\w']){re.escape(opening[2])}(?![\w'])")
        if not any(word.search(module.source) for module in snapshot.modules.values()):
            return f"`{opening[2]}` no longer exists. Tick or correct the task"
    for name in task.must_change:
        if matches(name, policy.config.roots):
            return f"it needs `{name}` changed, which is a root. Take it out of `roots`"
        if name in locked and not matches(name, task.may_change):
            return f"it needs `{name}` changed, which is locked. Add `MAY_CHANGE: {name}` to it"
    return None
