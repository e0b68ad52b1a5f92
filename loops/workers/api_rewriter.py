"""A model proposes rewrites of one declaration, and a warm Lean process checks each."""

import contextlib

from pydantic import BaseModel

from gates.heartbeats import headroom
from lean_engine.passes.change_sets import Misfit, replacing
from lean_engine.passes.editing import Folder
from lean_engine.passes.search.finishing import Finisher
from lean_engine.passes.search.style import has_new_long_line
from lean_engine.passes.walk import whole_text
from lean_engine.probe.process import ProbeFailed
from lean_engine.probe.session import Elaborated, Session
from lean_engine.snapshot.module import Constant, Module
from lean_engine.snapshot.trust import untrusted_names
from lean_engine.syntax.source import measure
from loops.workers.worker import Job

ROUNDS = 3
MOST_REWRITES = 4
MOST_NEIGHBOURS = 40


class Rewrites(BaseModel):
    """Shorter texts for the declaration."""

    rewrites: list[str]


class Checker:
    """Lean at one declaration. It runs in the worker's worktree, since a model wrote its input."""

    def __init__(self, job: Job, module: Module, index: int) -> None:
        analysis = job.analysis
        self._job, self._module, self._index = job, module, index
        self._workspace = job.workspace
        self._untrusted = untrusted_names(analysis.snapshot, analysis.policy.config.allowed_axioms)
        self._allowance = headroom(analysis.snapshot, analysis.policy)[module.name]
        self._stack = contextlib.ExitStack()
        self._warm: tuple[Session, Elaborated] | None = None

    def _start(self) -> tuple[Session, Elaborated]:
        lake, module = self._workspace.lake.in_folder(self._job.folder), self._module
        probe = self._stack.enter_context(contextlib.closing(self._workspace.probe(lake=lake)))
        session = Session(probe, lake.folder / module.path, lake.setup_file(module.name))
        for command in module.commands[: self._index]:
            session.move_past(session.elaborate(whole_text(module, command), outline=False))
        return session, session.elaborate(whole_text(module, module.commands[self._index]))

    def wrapped(self, text: str) -> str:
        """Within the file's limit on the length of a line."""
        old = whole_text(self._module, self._module.commands[self._index])
        columns = self._job.analysis.context.columns_in(self._module)
        try:
            if has_new_long_line(old, text, columns):
                session, _ = self._warm = self._warm or self._start()
                return Finisher(session, old, columns).printed(text, is_thorough=False)
        except ProbeFailed:
            self.close()
        return text

    def objection(self, text: str) -> str | None:
        try:
            session, original = self._warm = self._warm or self._start()
            if not measure(text).is_below(measure(original.text)):
                return "It is not shorter, in both lines and tokens."
            limit = original.heartbeats + self._allowance
            result = session.elaborate(text, cap=4 * limit + 1000)
        except ProbeFailed as failure:
            self.close()
            return str(failure)
        if not result.is_faithful_to(original, self._untrusted):
            return (
                "\n".join(result.errors + result.warnings)
                or "It changes the statement, or rests on a sorry or an axiom."
            )
        if result.heartbeats > limit:
            return f"It takes {result.heartbeats} heartbeats, and {limit} are allowed."
        return None

    def close(self) -> None:
        self._stack.close()
        self._warm = None


def rewrite(job: Job, theorem: Constant) -> str:
    """Writes the shortest rewrite that passes. Returns why there is none."""
    snapshot = job.analysis.snapshot
    module, index = snapshot.modules[theorem.module], theorem.command or 0
    scope = [module.text_of(module.commands[i]) for i in module.commands[index].scope.commands]
    shown = {
        "most": MOST_REWRITES,
        "declaration": snapshot.text_of(theorem),
        "context": "\n".join(
            [f"import {i.module}" for i in module.imports if i.module != "Init"] + scope[-30:]
        ),
        "dependencies": [
            snapshot.text_of(used, with_body=used.kind != "theorem")
            for used in snapshot.dependencies_of(theorem)[:MOST_NEIGHBOURS]
        ],
        "users": [
            snapshot.text_of(user, with_body=False)
            for user in snapshot.users_of(theorem)[:MOST_NEIGHBOURS]
        ],
    }
    failures: list[tuple[str, str]] = []
    with contextlib.closing(Checker(job, module, index)) as checker:
        for _ in range(ROUNDS):
            prompt = job.prompt("rewriter", [], failures=failures, **shown)
            answer = job.models.caller("worker").ask(*prompt, Rewrites)
            texts = {text.replace("\r\n", "\n").strip() for text in answer.rewrites[:MOST_REWRITES]}
            failures = []
            for text in sorted(
                map(checker.wrapped, texts),
                key=lambda t: (measure(t).normalized_loc, measure(t).tokens, t),
            ):
                objection = checker.objection(text)
                if objection is None:
                    try:
                        Folder(job.folder).write([replacing(module, index, text)])
                    except Misfit as misfit:
                        return str(misfit)
                    return ""
                failures.append((text, objection))
            if not failures:
                return "The model proposed nothing."
    return f"No rewrite passed. The shortest: {failures[0][1][:500]}"
