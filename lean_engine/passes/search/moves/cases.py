"""Edits that let one `rcases` pattern do the work of several case splits."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from lean_engine.passes.search.moves.patterns import equations_for, taken_apart
from lean_engine.passes.search.moves.splits import Branch, Split, read_split
from lean_engine.passes.search.moves.terms import read_term
from lean_engine.passes.search.tail import Tail
from lean_engine.syntax import kinds
from lean_engine.syntax.layout import one_line
from lean_engine.syntax.source import comments
from lean_engine.syntax.tactics import exact_term, head_of, is_local_name, own_nodes
from lean_engine.syntax.tree import Local, Node, bound_in, identifiers, used_in, uses

LOGICAL_CONSTRUCTORS = ("inl", "inr", "intro")
# A reader learns nothing from the names of these constructors.
PLAIN_CONSTRUCTORS = (*LOGICAL_CONSTRUCTORS, "mk")
# Patterns go by position, and these are often written the other way round.
FIRST_CONSTRUCTORS = ("inl", "none", "nil", "zero", "false")
MOST_BULLETS = 5


@dataclass(frozen=True)
class Opened:
    """The patterns that take over the first steps of a branch, and the proofs that are left."""

    patterns: Mapping[Local, str]
    proofs: list[Tail]


def _is_plain_cases(split: Split) -> bool:
    """`cases x with`, and for each constructor a branch that names only its explicit fields."""
    if split.tactic.keyword != "cases" or not split.has_alternatives:
        return False
    labels = [label.text for branch in split.branches for label in branch.labels]
    is_named = all(branch.case != "_" for branch in split.branches) and "@" not in "".join(labels)
    is_plain = is_named and len(labels) == len(split.branches) and len(split.tactic.parts) == 2
    return is_plain and not _shows_termination(split)


def _shows_termination(split: Split) -> bool:
    """After `rcases`, Lean may no longer see that a recursive call is about a smaller value."""
    if all(branch.case in LOGICAL_CONSTRUCTORS for branch in split.branches):
        return False
    *_, command = split.tactic.ancestors()
    declared, named = (
        {name.text.rpartition(".")[2] for name in identifiers(*nodes)}
        for nodes in (command.find(kinds.DECLARED_NAME), [split.tactic])
    )
    return not declared.isdisjoint(named)


def _within(pattern: str, *, is_followed: bool) -> str:
    """`a | b` needs parentheses before another bar."""
    is_choice = "|" in pattern and not pattern.startswith("⟨")
    return f"({pattern})" if is_followed and (is_choice or "⟩ |" in pattern) else pattern


def _as_pattern(split: Split, *, is_deep: bool = True) -> tuple[str, list[Tail]]:
    """For a plain `cases`. A deep one also takes apart all that its branches go on to."""
    branches = sorted(split.branches, key=lambda branch: branch.case not in FIRST_CONSTRUCTORS)
    choices, proofs = [], []
    for branch in branches:
        opened = _opened(branch, branch.labels[0]) if is_deep else Opened({}, [branch.body])
        fields = [field.leaves()[0] for field in branch.labels[0].parts[1:]]
        texts = [opened.patterns.get(f.local, f.text) if f.local else f.text for f in fields]
        if len(texts) == 1 and len(branches) > 1:
            choices.append(_within(texts[0], is_followed=branch is not branches[-1]))
        else:
            choices.append(f"⟨{', '.join(texts)}⟩" if texts or len(branches) == 1 else "_")
        proofs += opened.proofs
    return " | ".join(choices), proofs


def _opened(branch: Branch, binders: Node) -> Opened:
    """What a branch starts by doing to the names that `binders` gave it."""
    body, own = branch.body, bound_in(binders)
    first, *rest = body.steps
    split = read_split(body, fewest=1)
    if comments(branch.opener):
        return Opened({}, [body])
    if split and _is_plain_cases(split) and not comments(first.text):
        name, *others = first.parts[0].leaves()
        if not others and is_local_name(name) and name.local in own:
            pattern, proofs = _as_pattern(split)
            return Opened({name.local: pattern}, proofs) if name.local else Opened({}, [body])
    for patterns in [taken_apart(first), *equations_for(first, binders, body.steps)]:
        if rest and patterns and own.issuperset(patterns) and used_in(*rest).isdisjoint(patterns):
            texts = {local: pattern.text for local, pattern in patterns.items()}
            if split and split.has_bullets:
                return Opened(texts, [inner.body for inner in split.branches])
            if not any("|" in text for text in texts.values()):
                return Opened(texts, [Tail(rest, body.column)])
    return Opened({}, [body])


def cases_to_pattern(tail: Tail) -> Iterator[str]:
    """A `cases` with one constructor, one of a disjunction, or one with another inside."""
    split = read_split(tail, fewest=1)
    if not split or not _is_plain_cases(split) or not (target := one_line(split.tactic.parts[0])):
        return
    count = len(split.branches)
    for pattern, proofs in (_as_pattern(split, is_deep=each) for each in (True, False)):
        if len(proofs) > MOST_BULLETS:
            continue
        if count == 1 and len(split.tactic.parts[0].children) == 1:
            yield tail.branching(f"obtain {pattern} := {target}", proofs)
        elif count < len(proofs) or all(b.case in PLAIN_CONSTRUCTORS for b in split.branches):
            yield tail.branching(f"rcases {target} with {pattern}", proofs)


def join_only_case(tail: Tail) -> Iterator[str]:
    """The proof of the only case goes on at the column of its `cases` or `induction`."""
    split = read_split(tail, fewest=1)
    if split and split.has_alternatives and len(split.branches) == 1:
        branch = split.branches[0]
        opener = branch.opener.rstrip()
        if len(branch.labels) == 1 and opener.endswith("=>") and "\n" not in opener:
            head = f"{head_of(split.tactic)} with {opener}"
            yield tail.branching(head, [branch.body])


def fold_into_pattern(tail: Tail) -> Iterator[str]:
    """The pattern before some bullets also does what they start by substituting or splitting."""
    split = read_split(tail)
    if not split or not split.has_bullets or any(branch.labels for branch in split.branches):
        return
    choices = [node.parts for node in own_nodes(split.tactic) if node.kind == kinds.CHOICE_PATTERN]
    choice = next((parts for parts in choices if len(parts) == len(split.branches)), None)
    if not choice:
        return
    opened = list(map(_opened, split.branches, choice, strict=True))
    together = [opened] * (sum(bool(each.patterns) for each in opened) > 1)
    for chosen in together + [[each] for each in opened if each.patterns]:
        patterns = {local: text for each in chosen for local, text in each.patterns.items()}
        changes = {
            name: _within(patterns[name.local], is_followed=name.source.startswith(" |", name.end))
            for name in identifiers(split.tactic)
            if name.is_binder and name.local in patterns
        }
        pairs = zip(split.branches, opened, strict=True)
        proofs = [p for b, each in pairs for p in (each.proofs if each in chosen else [b.body])]
        yield tail.branching(one_line(split.tactic, changes) or "", proofs)


def _as_function(term: Node, name: Node) -> str | None:
    """`f a`, if the term is `f a name`."""
    while term.kind == kinds.PARENTHESES:
        term = term.parts[0]
    found = uses(name.local, term)
    if found == [term] and is_local_name(term):
        return "id"
    if (
        term.kind != kinds.APPLICATION
        or found != [term.children[-1]]
        or not is_local_name(found[0])
    ):
        return None
    function = one_line(term, {found[0]: ""})
    return function and (function.strip() if len(term.children) == 2 else f"({function.strip()})")


def map_disjunction(tail: Tail) -> Iterator[str]:
    """Two bullets that each only apply a function to their side are `Or.imp` or `Or.elim`."""
    split = read_split(tail)
    if not split or split.tactic.keyword != "rcases" or len(split.branches) != 2:
        return
    target, pattern = split.tactic.parts[0], split.tactic.parts[-1]
    bodies = [branch.body.steps for branch in split.branches]
    terms = [term for first, *rest in bodies if not rest and (term := exact_term(first))]
    subject = read_term(target.children[-1])
    if not subject or len(terms) != 2 or len(pattern.leaves()) != 3:
        return
    heads = [term.children[0].text.removeprefix("Or") for term in terms if len(term.children) == 2]
    is_mapped = heads == [".inl", ".inr"]
    sides = [term.children[-1] for term in terms] if is_mapped else terms
    functions = list(filter(None, map(_as_function, sides, identifiers(pattern), strict=False)))
    if len(functions) == 2:
        yield f"exact {subject.as_argument}.{'imp' if is_mapped else 'elim'} {' '.join(functions)}"
