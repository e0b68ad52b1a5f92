"""Ties a task in words to the declarations and files that it names."""

import re
from dataclasses import replace

from gates.policy import Policy
from lean_engine.snapshot.snapshot import Snapshot
from lean_engine.snapshot.trust import matches
from lean_engine.syntax.source import NAME_PART
from loops.planning.predicates import FORMS, parse_predicate
from loops.planning.task import Task
from loops.state.checklist_syntax import Item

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


def task_from(item: Item, snapshot: Snapshot, found: Task | None = None) -> Task:
    """`found` is the audit's task of the same text."""
    quoted = re.findall(r"`([^`]+)`", item.text)
    named = [d for name in quoted if re.fullmatch(NAME, name) for d in snapshot.named(name)[:5]]
    files = [
        module.path
        for module in snapshot.modules.values()
        if any(name == module.name or f"/{module.path}".endswith(f"/{name}") for name in quoted)
    ]
    analysis = OBJECT.match(item.text)
    restated = [analysis[2]] if analysis and re.fullmatch(RESTATING, analysis[1].lower()) else []
    predicates = [
        parse_predicate(check.text) for check in item.checks if check.directive == "DONE_WHEN"
    ]
    restated += [predicate[1] for predicate in predicates if predicate and predicate[0] == "absent"]
    task = found or Task(
        item.text,
        files=tuple(dict.fromkeys(files + [snapshot.path_of(d) for d in named])),
        declarations=tuple(dict.fromkeys(declaration.label for declaration in named)),
        must_change=tuple(ds[0].label for name in restated if len(ds := snapshot.named(name)) == 1),
        details=f"It is part of: {item.parent.text}" if item.parent else "",
    )
    granted = item.granted("MAY_CHANGE")
    # People leave out namespaces.
    full_names = tuple(d.label for name in granted for d in snapshot.named(name))
    is_about_prose = found is None and PROSE.search(re.sub(r"`[^`]+`", "", item.text))
    # In "the docstring of `f` in `A.lean`", the file only says where to look.
    prose = [declaration.label for declaration in named] if is_about_prose else []
    prose += files if is_about_prose and (not named or FILE_PROSE.search(item.text)) else []
    return replace(
        task,
        may_reword=tuple(prose),
        checks=item.checks,
        may_change=tuple(dict.fromkeys(task.may_change + granted + full_names)),
        waive=item.granted("WAIVE"),
        depth=item.depth,
    )


def obstacle(task: Task, snapshot: Snapshot, policy: Policy, locked: set[str]) -> str | None:
    """Why no worker could do a task."""
    if task.obstacle:
        return task.obstacle
    for check in task.checks:
        if check.directive == "DONE_WHEN" and not parse_predicate(check.text):
            return f"`{check}` is not understood. Write one of: {FORMS}"
    analysis = OBJECT.match(task.text) if task.examined is None else None
    if analysis and not snapshot.named(analysis[2]) and not task.files:
        word = re.compile(rf"(?<![\w']){re.escape(analysis[2])}(?![\w'])")
        if not any(word.search(module.source) for module in snapshot.modules.values()):
            return f"`{analysis[2]}` no longer exists. Tick or correct the task"
    for name in task.must_change:
        if matches(name, policy.config.roots):
            return f"it needs `{name}` changed, which is a root. Take it out of `roots`"
        if name in locked and not matches(name, task.may_change):
            return f"it needs `{name}` changed, which is locked. Add `MAY_CHANGE: {name}` to it"
    return None
