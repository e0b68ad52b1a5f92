"""Takes a warm Lean process through a module, and stops at the commands that a pass works on."""

import contextlib
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import structlog

from lean_engine.build.workspace import Workspace
from lean_engine.probe.process import Probe, ProbeFailed
from lean_engine.probe.session import Elaborated, Session
from lean_engine.snapshot.module import Command, Module
from lean_engine.snapshot.snapshot import Snapshot
from lean_engine.snapshot.trust import axioms_under
from lean_engine.syntax.source import line_start

# Moves meet whatever syntax a project invents. One that trips over it must not end a run.
RECOVERABLE_ERRORS = (
    *(ProbeFailed, ArithmeticError, AssertionError, AttributeError, LookupError),
    *(RuntimeError, StopIteration, TypeError, ValueError),
)


@dataclass(frozen=True)
class Lean:
    """Starts Lean on one module. It can be pickled, and sent to another node."""

    start_probe: Callable[[], Probe]
    source: Path
    setup: Path
    axioms: Mapping[str, Collection[str]] = field(default_factory=dict)
    """Of the module's declarations, by full name. A skipped proof cannot tell them."""

    @contextlib.contextmanager
    def session(self) -> Iterator[Session]:
        with contextlib.closing(self.start_probe()) as probe:
            session = Session(probe, self.source, self.setup)
            session.assume_axioms(self.axioms)
            yield session


def lean_starter(workspace: Workspace, snapshot: Snapshot) -> Callable[[Module], Lean]:
    """For the modules of a snapshot that is built in the workspace."""
    lake, start_probe, axioms = workspace.lake, workspace.probe_starter(), axioms_under(snapshot)

    def lean(module: Module) -> Lean:
        own = {c.name: axioms.get(c.id, set()) for c in module.constants if c.written}
        return Lean(start_probe, lake.folder / module.path, lake.setup_file(module.name), own)

    return lean


@dataclass
class Gaps:
    """Why work on a module is incomplete. With a gap, its task is not done."""

    failures: list[str] = field(default_factory=list)
    """The next run tries again."""
    ran_out_of_time: bool = False

    def add_failure(self, failure: Exception, module: Module, line: int | None = None) -> None:
        """With a line, only the proof there is affected."""
        why = str(failure) if isinstance(failure, ProbeFailed) else repr(failure)
        if line is None:
            structlog.get_logger().warning("Could not search", file=module.path, why=why)
        else:
            structlog.get_logger().warning("Skipping a proof", file=module.path, line=line, why=why)
        self.failures.append(why)


def whole_text(module: Module, command: Command) -> str:
    """With the indentation of its first line, since columns matter to Lean."""
    column = command.start - line_start(module.source, command.start)
    return " " * column + module.text_of(command)


def walk(
    lean: Lean,
    module: Module,
    indexes: Iterable[int],
    visit: Callable[[Session, int, Elaborated], None],
    deadline: float,
    on_start: Callable[[Session], None] | None = None,
    activity: str = "Searching",
    stand_ins: Mapping[int, str] = frozendict(),
) -> Gaps:
    """Calls `visit` for these commands, each with Lean in the state just before it.

    A command with a stand-in, such as its statement alone, is elaborated with that text.
    If a visit fails, Lean starts again for the rest. If Lean cannot get to them, the walk ends.
    """
    pending, gaps = set(indexes), Gaps()
    while pending and time.time() <= deadline:
        structlog.get_logger().info(activity, file=module.path)
        index = None
        try:
            with lean.session() as session:
                if on_start:
                    on_start(session)
                for index, command in enumerate(module.commands[: max(pending) + 1]):
                    if time.time() > deadline:
                        break
                    text = stand_ins.get(index) or whole_text(module, command)
                    original = session.elaborate(text) if index in pending else session.skip(text)
                    if index in pending:
                        visit(session, index, original)
                        pending.remove(index)
                    session.move_past(original)
        except RECOVERABLE_ERRORS as failure:
            if index is None or index not in pending:
                gaps.add_failure(failure, module)
                return gaps
            gaps.add_failure(failure, module, module.commands[index].line)
            pending.remove(index)
    gaps.ran_out_of_time = bool(pending)
    return gaps
