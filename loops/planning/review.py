"""Turns a review in prose into tasks, and into rules for a person to adopt."""

import json
import re
import textwrap

from pydantic import BaseModel

from agent_clients.caller import Caller
from gates.principles import parse_principles
from lean_engine.snapshot.snapshot import Snapshot
from loops.planning.new_tasks import NewTask
from loops.state.checklist import Checklist
from loops.state.checklist_syntax import MODEL_TAG, as_text
from plumbing.errors import SetupError
from prompts import Prompts
from state_schemas.rules import Rule

PROPOSALS_FILE = "proposed_rules.md"
PART_LENGTH = 30_000
ON_JUDGEMENT = "(rests on judgement)"


class Request(BaseModel):
    """One thing that the reviewer asked for."""

    quote: str
    tasks: list[NewTask]
    rule: str | None = None

    @property
    def rule_block(self) -> str:
        return f"```toml\n{(self.rule or '').replace('```', '').strip()}\n```\n"

    def rule_fault(self) -> str | None:
        try:
            parse_principles(self.rule_block)
        except SetupError as error:
            return str(error)
        return None

    def is_in(self, review: str) -> bool:
        return bool(as_text(self.quote)) and as_text(self.quote) in as_text(review)


class Requests(BaseModel):
    """All that a review asks for."""

    requests: list[Request]


def _objections(answer: Requests, review: str, snapshot: Snapshot) -> list[str]:
    found = []
    for request in answer.requests:
        if not request.is_in(review):
            found.append(f"The review does not say {request.quote!r}. Quote it exactly.")
        if request.rule and (fault := request.rule_fault()):
            found.append(fault)
        found += [text for task in request.tasks for text in task.objections(snapshot)]
    return found


def _entries(request: Request, review: str, snapshot: Snapshot) -> list[str]:
    """A request is never dropped: what is wrong with it is written next to it."""
    has_rule = bool(request.rule) and not request.rule_fault()
    source = "Review" if request.is_in(review) else "Not found in the review"
    entries = []
    for task in request.tasks or [NewTask(text="Meet this request.")]:
        notes = [f"{source}: “{request.quote}”"]
        if unknown := task.unknown_names(snapshot):
            notes.append(f"(no such declaration: {', '.join(unknown)})")
            known = [name for name in task.declarations if name not in unknown]
            task = NewTask(text=task.text, declarations=known)
        if not has_rule and "DONE_WHEN" not in task.entry("").partition("\n")[2]:
            notes.append(ON_JUDGEMENT)
        entries.append(task.entry(MODEL_TAG, f" {' '.join(notes)}"))
    return entries


def import_review(
    review: str, snapshot: Snapshot, checklist: Checklist, caller: Caller, prompts: Prompts
) -> str:
    """Returns what it did, in a sentence."""
    requests: list[Request] = []
    for part in textwrap.wrap(review, PART_LENGTH, replace_whitespace=False, expand_tabs=False):
        words = set(re.findall(r"[\w']+", part))
        names = sorted(
            (d.label for d in snapshot.declarations),
            key=lambda n: n.rpartition(".")[2] not in words,
        )
        prompt = prompts.render(
            "reviewer", review=part, names=names, rule_schema=json.dumps(Rule.model_json_schema())
        )
        answer = caller.ask(*prompt, Requests, lambda a: _objections(a, review, snapshot))
        requests += answer.requests
    listed = checklist.text()
    entries = [
        e
        for r in requests
        for e in _entries(r, review, snapshot)
        if e.partition("\n")[0] not in listed
    ]
    checklist.append(list(dict.fromkeys(entries)))
    proposals = [
        f"> {as_text(r.quote)}\n\n{r.rule_block}\n"
        for r in requests
        if r.rule and not r.rule_fault()
    ]
    path = checklist.path.with_name(PROPOSALS_FILE)
    with path.open("a", encoding="utf-8") as file:
        file.write("".join(proposals))
    return (
        f"the review gave {len(entries)} tasks in {checklist.path} and {len(proposals)} "
        f"proposed rules in {path}. Copy the rules that you agree with into principles.md, and "
        "run the command again"
    )
