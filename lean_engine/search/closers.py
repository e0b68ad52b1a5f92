"""Single tactics that may do the work of a block's whole tail."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from lean_engine.search.moves import Tail
from lean_engine.search.outline import Mention
from lean_engine.search.syntax import LIST_TACTIC, Rewriter, bracket_list, is_plain, one_line
from lean_engine.source import code_tokens

MOST_ARGUMENTS = 10
SPLITTER = re.compile(
    r"((?:induction|cases|fun_induction|fun_cases) [^\n]*?)(?: with\b.*)?"
    r"|((?:rcases|obtain|by_cases|split|constructor|ext|funext|refine)\b[^\n]*)",
    re.DOTALL,
)
# Plumbing that every closer knows already, and that `simp` or `grind` would choke on.
LOGIC = re.compile(
    r"(Eq|Iff|And|Or|Exists|False|HEq|Ne|Classical|Decidable)\..*|rfl|absurd|id|trivial|funext"
    r"|congr(Arg|Fun)?|propext|d?if_(pos|neg)|mt|inferInstance"
)


@dataclass(frozen=True)
class Closer:
    name: str
    arguments: tuple[str, ...] = ()
    before: str = ""
    after: str = ""

    @property
    def text(self) -> str:
        return self.before + Rewriter(self.name, list(self.arguments), self.after).text()

    @property
    def is_heavy(self) -> bool:
        return self.name in ("grind", "simp_all", "aesop", "tauto")

    def without(self, argument: str) -> "Closer":
        return replace(self, arguments=tuple(a for a in self.arguments if a != argument))


def _listed_items(tail: Tail, unavailable: set[str]) -> list[str]:
    """What the tail's `rw`, `simp` and `unfold` calls were given, as far as it is in scope here."""
    items: list[str] = []
    for match in re.finditer(
        rf"\b{LIST_TACTIC.pattern}|\bunfold ([^\n;<]*?)(?= at |$)", tail.text, re.M
    ):
        items += match[3].split() if match[3] else bracket_list(tail.text[match.end() :])[0]
    return [
        flat
        for item in items
        if (flat := one_line(item))
        and not any(
            t.text.partition(".")[0] in unavailable or t.text == "by" for t in code_tokens(flat)
        )
    ]


def closers_for(
    tail: Tail,
    mentions: Sequence[Mention],
    unavailable: set[str],
    suits_grind: Callable[[str], bool],
) -> Iterator[Closer]:
    """Clearest and cheapest first. A tactic that the file does not import fails at once."""
    items = _listed_items(tail, unavailable)
    unfolded = {item.removeprefix("← ") for item in items}
    named = [
        m.name
        for m in mentions
        if (m.is_lemma or m.name in unfolded) and not LOGIC.fullmatch(m.name)
    ]
    lemmas = tuple(dict.fromkeys(named))
    reversed_names = {item.split()[1] for item in items if item.startswith("← ")}
    applied = {item.split()[0] for item in items}
    for_simp = tuple(
        dict.fromkeys(items + [n for n in lemmas if n not in reversed_names | applied])
    )

    def automation() -> Iterator[Closer]:
        if len(for_simp) <= MOST_ARGUMENTS:
            yield Closer("simp", for_simp)
        if len(lemmas) <= MOST_ARGUMENTS:
            yield Closer("simp_all", tuple(name for name in lemmas if name not in reversed_names))
            yield Closer("grind", tuple(filter(suits_grind, lemmas)))
        yield Closer("grind")

    for name in ("rfl", "assumption", "omega", "ring", "linarith", "positivity"):
        yield Closer(name)
    if items and len(items) <= MOST_ARGUMENTS:
        yield Closer("rw", tuple(items))
    final = re.fullmatch(r"(?:exact|simpa\b.*\busing) (.*)", one_line(tail.steps[-1]) or "")
    if final and len(items) <= MOST_ARGUMENTS and is_plain(final[0]):
        yield Closer("simpa", tuple(dict.fromkeys(items)), after=f"using {final[1]}")
    yield from automation()
    split = SPLITTER.fullmatch(tail.steps[0])
    if split and is_plain(head := split[1] or split[2]):
        for closer in [Closer("rfl"), Closer("omega"), *automation()]:
            yield replace(closer, before=f"{head} <;> ")
