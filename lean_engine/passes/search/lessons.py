"""A closer that worked for one tail is tried on each tail with the same text."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from lean_engine.passes.search.closers import Closer
from lean_engine.passes.search.spelling import Spelling
from lean_engine.syntax.source import scan
from lean_engine.syntax.tree import replaced, span

Passed = Mapping[tuple[bool, tuple[str, ...]], set[str]]
"""The tails that no closer replaced, each with the kinds of closer that are known to fail there."""


@dataclass(frozen=True)
class Lesson:
    """A closer, the names of the locals in the tail that it replaced, and what it cost."""

    closer: Closer
    names: tuple[str, ...]
    heartbeats: int


@dataclass
class Lessons:
    """Those of one module. Heavy closers are kept apart, as they go into another version."""

    _learned: dict[tuple[bool, tuple[str, ...]], dict[str, Lesson]] = field(default_factory=dict)
    _passed: dict[tuple[bool, tuple[str, ...]], set[str]] = field(
        default_factory=lambda: defaultdict(set)
    )

    def learn(self, tail: Spelling, closer: Closer, heartbeats: int, *, is_heavy: bool) -> None:
        lessons = self._learned.setdefault((is_heavy, tail.words), {})
        lessons.setdefault(closer.move, Lesson(closer, tail.names, heartbeats))

    def for_tail(self, tail: Spelling, *, is_heavy: bool) -> Iterator[Lesson]:
        """In the names of this tail."""
        for lesson in list(self._learned.get((is_heavy, tail.words), {}).values()):
            names, closer = dict(zip(lesson.names, tail.names, strict=True)), lesson.closer
            renamed = Closer(
                _renamed(closer.name, names),
                tuple(_renamed(argument, names) for argument in closer.arguments),
                _renamed(closer.before, names),
                _renamed(closer.after, names),
            )
            yield replace(lesson, closer=renamed)

    def pass_over(self, tail: Spelling, failed: set[str], *, is_heavy: bool) -> None:
        self._passed[is_heavy, tail.words] |= failed

    def take_passed(self) -> Passed:
        """Those since the last call."""
        passed, self._passed = self._passed, defaultdict(set)
        return passed

    def has_news_for(self, passed: Passed) -> bool:
        """Whether a proof is worth another search, for what was learned since it had one."""
        return any(self._learned.get(key, {}).keys() - failed for key, failed in passed.items())


def _renamed(text: str, names: Mapping[str, str]) -> str:
    roots = ((token.start, token.text.partition(".")[0]) for token in scan(text))
    changes = {
        span(text, start, start + len(root)): names[root] for start, root in roots if root in names
    }
    return replaced(text, 0, len(text), changes)
