"""Tasks that a model proposes, checked and made harmless on their way into the checklist."""

from collections.abc import Iterable

from pydantic import BaseModel

from lean_engine.snapshot.snapshot import Snapshot
from loops.planning.predicates import FORMS, parse_predicate
from loops.state.checklist import Checklist
from loops.state.checklist_syntax import as_text

LONGEST_TASK = 2000


class NewTask(BaseModel):
    """A task to add to the checklist."""

    text: str
    declarations: list[str] = []
    done_when: str | None = None

    def unknown_names(self, snapshot: Snapshot) -> list[str]:
        predicate = parse_predicate(self.done_when or "")
        names = list(self.declarations)
        if predicate and predicate.form in ("absent", "shorter"):
            names.append(predicate.subject)
        return [name for name in dict.fromkeys(names) if not snapshot.named(name)]

    def objections(self, snapshot: Snapshot) -> list[str]:
        """What is wrong with the task, for the model to correct."""
        found = [
            f"The project has no declaration `{name}`." for name in self.unknown_names(snapshot)
        ]
        if self.done_when and not parse_predicate(self.done_when):
            found.append(f"`done_when` must be null or one of: {FORMS}.")
        return found

    def line(self, suffix: str = "") -> str:
        """Its text in the checklist, which names all of its declarations."""
        unnamed = [f"`{name}`" for name in self.declarations if f"`{name}`" not in self.text]
        anchors = f" ({', '.join(unnamed)})" if unnamed else ""
        return as_text(f"{self.text[:LONGEST_TASK]}{anchors}{suffix}")

    def entry(self, tag: str, suffix: str = "") -> str:
        """Its text, followed by `tag` and its check."""
        predicate = as_text(self.done_when or "")
        check = f"\n  DONE_WHEN: {predicate}" if parse_predicate(predicate) else ""
        return f"{self.line(suffix)} {tag}{check}"


def add_tasks(
    checklist: Checklist, snapshot: Snapshot, tasks: Iterable[NewTask], tag: str
) -> list[str]:
    """Returns the texts of the tasks that it added.

    It leaves out those that are empty, listed already, or about declarations that do not exist.
    """
    listed = {item.text for item in checklist.items()}
    new = {
        task.line(): task.entry(tag)
        for task in tasks
        if as_text(task.text) and task.line() not in listed and not task.unknown_names(snapshot)
    }
    checklist.append(list(new.values()))
    return list(new)
