"""The `tests` gate: every `example`, `#guard` and other `#` command still tests the same."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from gates.lock import forbidden_changes
from gates.policy import Policy, finding_in, remedy
from gates.renames import Renames
from lean_engine.snapshot.assertions import find_assertions
from lean_engine.snapshot.comparison import Comparison
from lean_engine.snapshot.module import Command, Module, Shape
from lean_engine.snapshot.snapshot import Snapshot
from lean_engine.syntax.source import code_tokens
from state_schemas.history import Finding


@dataclass(frozen=True)
class Test:
    """An `example` or a `#` command."""

    module: Module
    index: int
    statement: Shape
    asserts: bool = False
    """Its proof has assertions such as `guard_target`, so the proof is part of the test."""
    value: Shape | None = None
    """The body of an example. All proofs of one statement count as the same body."""

    @property
    def command(self) -> Command:
        return self.module.commands[self.index]

    @property
    def proof(self) -> str:
        text = self.module.source[self.command.body_start or self.command.end : self.command.end]
        return " ".join(token.text for token in code_tokens(text))

    @property
    def demands(self) -> tuple[bool, bool, bool]:
        """What a new test must match besides the statement: doc comment, value, assertions."""
        return bool(self.command.doc), bool(self.value), self.asserts

    def finding(self, fault: str, key: str | None = None) -> Finding:
        advice = remedy(key or self.module.path)
        message = f"`{self.module.headline(self.index)}` {fault}. {advice}"
        return finding_in("tests", self.module, self.index, message)


def _tests(snapshot: Snapshot) -> list[Test]:
    asserted = find_assertions(snapshot)

    tests = [
        Test(snapshot.modules[e.module], e.command, e.shape)
        for e in snapshot.effects
        if e.kind == "test"
    ]
    for example in snapshot.declarations:
        if example.kind == "example" and example.command is not None:
            test = Test(snapshot.modules[example.module], example.command, example.type)
            words = asserted[example.module].get(example.command, set()) - {"guard_msgs"}
            # An example with a sorry is still to be finished, so only its statement is locked.
            tests.append(
                test if example.sorries else replace(test, asserts=bool(words), value=example.body)
            )
    return tests


def check(change: Comparison, policy: Policy) -> Iterator[Finding]:
    before, renames, causes = change.before, Renames(change), forbidden_changes(change, policy)
    olds, news = _tests(before), _tests(change.after)
    olds = [test for test in olds if not policy.unlocks_file(test.module)]
    alike = change.alike([test.statement for test in olds], [test.statement for test in news])
    taken: set[int] = set()

    def keeps(old: Test, new: Test) -> bool:
        # The doc comment of `#guard_msgs` is the output that it expects.
        is_prose = old.value is not None and policy.may_reword_file(old.module)
        return (
            (not old.value or not new.value or change.same(old.value, new.value))
            and (
                renames.same_text(old.command.doc, new.command.doc)
                or is_prose
                or not old.command.doc
            )
            and (not old.asserts or renames.same_text(old.proof, new.proof))
        )

    # Each new test stands for one old test. The old ones that are hardest to match go first.
    for old, places in sorted(
        zip(olds, alike, strict=True), key=lambda pair: pair[0].demands, reverse=True
    ):
        place = next((p for p in places if p not in taken and keeps(old, news[p])), None)
        refs = [r for shape in (old.statement, old.value) if shape for r in change.rests_on(shape)]
        if place is None:
            yield old.finding("is a test, and it is gone or changed")
            continue
        taken.add(place)
        if cause := next(filter(None, map(causes.get, refs)), None):
            yield news[place].finding(f"is a test, and it {cause}", key=cause.culprit.label)
