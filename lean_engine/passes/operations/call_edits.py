"""Edits to the text of one command: terms, steps, and the items of a tactic's list."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from lean_engine.passes.operations.calls import without_parentheses
from lean_engine.passes.search.moves.terms import Term, stands_alone
from lean_engine.snapshot.module import Span
from lean_engine.syntax import kinds
from lean_engine.syntax.layout import indentation_at, is_atomic, one_line
from lean_engine.syntax.remarks import end_with_comments, start_with_comments
from lean_engine.syntax.source import comments
from lean_engine.syntax.tactics import exact_term, is_branch, is_plain, listed_by, steps_in
from lean_engine.syntax.tree import IDENTIFIER, TOKEN, Node, bound_in

HOLE = Term("_", kinds.HOLE, is_atomic=True)
# Of the operators that every project has, so that an operand gets no needless parentheses.
PRECEDENCE = {
    f"term_{sign}_": level
    for level, signs in {50: "= ≠ < ≤ > ≥ ∣ ∈", 65: "+ - ++", 70: "* / %"}.items()
    for sign in signs.split()
}
NEEDS_AN_ITEM = ("rw", "rewrite", "simp_rw", "unfold", "delta")


def named(name: str) -> Term:
    return Term(name, IDENTIFIER, is_atomic=True, takes_more_arguments=True)


def applied(head: Term, arguments: Sequence[str]) -> Term:
    if not arguments:
        return head
    text = head.text if head.takes_more_arguments else head.as_argument
    return Term(" ".join([text, *arguments]), kinds.APPLICATION, takes_more_arguments=True)


def term_like(node: Node, text: str) -> Term:
    """A term with the outer form of `node`."""
    is_open = node.kind == kinds.APPLICATION and is_atomic(node.children[-1])
    return Term(text, node.kind, is_atomic(node), is_open)


def placed(term: Term, node: Node) -> str:
    """Its text in the place of a node, in parentheses only if it needs them there."""
    parent, previous = node.parent, node.previous
    if parent and parent.kind != kinds.PROJECTION and len(parent.children) == 3:
        is_infix = parent.children[1].kind == TOKEN and len(parent.parts) == 2
        inner, outer = PRECEDENCE.get(term.kind, 0), PRECEDENCE.get(parent.kind, 100)
        binds_tighter = inner > outer or (inner == outer > 50 and not previous)
        if is_infix and (term.takes_more_arguments or binds_tighter):
            return term.text
    follows_a_word = previous and previous.text in (":", "refine", "from", "if", "then", "else")
    return term.text if follows_a_word or stands_alone(node) else term.in_place_of(node)


def indented(text: str, column: int) -> str:
    """All lines but the first move right."""
    first, newline, rest = text.partition("\n")
    return first + newline + textwrap.indent(rest, " " * column)


def dedented(text: str, column: int) -> str:
    """All lines but the first move left, as far as they can."""
    first, *rest = text.split("\n")
    return "\n".join([first, *(line[:column].lstrip(" ") + line[column:] for line in rest)])


@dataclass
class Patch:
    """New texts for stretches of a source. One that lies inside another is part of its text."""

    source: str
    texts: dict[Span, str] = field(default_factory=dict)
    removed: set[Node] = field(default_factory=set)
    """Steps."""

    def copy(self) -> Patch:
        return Patch(self.source, dict(self.texts), set(self.removed))

    def between(self, start: int, end: int) -> str:
        pieces = []
        for first, last in sorted(self.texts, key=lambda span: (span[0], -span[1])):
            if start <= first and last <= end:
                pieces += [self.source[start:first], self.texts[first, last]]
                start = last
        return "".join([*pieces, self.source[start:end]])

    @property
    def result(self) -> str:
        return self.between(0, len(self.source))

    def of(self, node: Node) -> str:
        return self.between(node.start, node.end)

    def term(self, node: Node) -> Term:
        """Without its parentheses. Its later lines are indented relative to its first."""
        if (node.start, node.end) in self.texts and node.kind == kinds.PARENTHESES:
            return named(self.of(node))
        node = without_parentheses(node)
        steps = steps_in(node) if node.kind == kinds.BY else []
        if len(steps) == 1 and is_plain(steps[0]) and (inner := exact_term(steps[0])):
            return self.term(inner)
        text = self.of(node)
        if text == node.text and (line := one_line(node)):
            return term_like(node, line)
        if (node.start, node.end) in self.texts:
            return named(text) if " " not in text else Term(text, kinds.SHOW)
        return term_like(node, dedented(text, indentation_at(node)))

    def put(self, node: Node, text: str) -> Patch:
        self.texts[node.start, node.end] = text
        return self

    def put_term(self, node: Node, term: Term, fields: str = "") -> Patch:
        """`fields` follow the term, as `.symm` does."""
        parent = node.parent
        if fields:
            term = named(term.as_argument + fields)
        elif parent and parent.token("exact") and term.kind == kinds.BY and "\n" not in term.text:
            return self.put(parent, term.text.removeprefix("by "))
        if term.is_atomic and parent and without_parentheses(parent) is node:
            return self.put(parent, term.text)
        return self.put(node, indented(placed(term, node), indentation_at(node)))

    def put_steps(self, first: Node, last: Node, steps: str) -> Patch:
        """Several lines never start in the middle of one."""
        opener = first.previous or (first.parent and first.parent.previous)
        column = indentation_at(first)
        if "\n" not in steps or first.column == column or not opener:
            self.texts[first.start, last.end] = indented(steps, first.column)
            return self
        if opener.text == ";" and first.parent:
            start, column = opener.start, first.parent.column
        else:
            start, column = opener.end, column_below(first)
        self.texts[start, last.end] = indented(f"\n{steps}", column)
        return self

    def steps(self, first: Node, last: Node) -> str:
        """Their text, as if the first stood at the margin."""
        return dedented(self.between(first.start, last.end), first.column)

    def remove(self, node: Node) -> Patch:
        """For an argument or a binder. It takes a blank along, and a line break only if it must."""
        start, end = len(self.source[: node.start].rstrip()), node.end
        if "\n" in self.source[start : node.start] and re.match(r" +[^ \n:]", self.source[end:]):
            start, end = node.start, len(self.source) - len(self.source[end:].lstrip(" "))
        for first, last in [span for span, text in self.texts.items() if not text]:
            if first < end and start < last:
                start, end = min(start, first), max(end, last)
        self.texts[start, end] = ""
        return self

    def remove_step(self, step: Node) -> Patch:
        """With its comments. A block that loses every step gets `rfl`, which `rw` would try."""
        siblings = step.parent.parts if step.parent and step.parent.kind == kinds.BLOCK else [step]
        self.removed.add(step)
        runs = (list(run) for _, run in groupby(siblings, key=self.removed.__contains__))
        run = next(run for run in runs if step in run)
        source, remarks = self.source, comments(self.source)
        start = start_with_comments(source, remarks, run[0].start)
        end = end_with_comments(source, remarks, run[-1].end, run[-1].column)
        for span in [span for span in self.texts if span[0] < end and start < span[1]]:
            del self.texts[span]
        if (
            run != siblings
            and run[-1] is not siblings[-1]
            and (run[0] is siblings[0] or source.startswith(";", end))
        ):
            end = len(source) - len(source[end:].lstrip("; \n"))
        elif run != siblings:
            start = len(source[:start].rstrip("; \n"))
        self.texts[start, end] = "rfl" if run == siblings else ""
        return self

    def unwrap(self, branch: Node) -> Patch:
        """A bullet that is left alone gives way to its steps."""
        binds_names = branch.kind != kinds.BULLET and bound_in(*branch.parts[:-1])
        if is_branch(branch) and not binds_names and (inner := steps_in(branch)):
            steps = self.steps(inner[0], inner[-1])
            self.put(branch, indented(steps, branch.column))
        return self

    def put_items(self, tactic: Node, changes: Mapping[Node, Sequence[str]]) -> Patch:
        """Each changed item of its list gives way to any number. Only `rw` needs one twice."""
        old = listed_by(tactic)
        items = [text for item in old for text in changes.get(item, [self.of(item)]) if text]
        if tactic.keyword not in ("rw", "rwa", "rewrite"):
            items = list(dict.fromkeys(items))
        if not items and tactic.keyword in NEEDS_AN_ITEM:
            return self.remove_step(tactic)
        if len(items) == len(old) and all(len(texts) == 1 for texts in changes.values()):
            for item, (text,) in changes.items():
                self.put(item, text)
        elif items:
            gap = " " if tactic.keyword == "unfold" else ", "
            self.texts[old[0].start, old[-1].end] = gap.join(items)
        else:
            opening = len(self.source[: self.source.rindex("[", 0, old[0].start)].rstrip())
            self.texts[opening, self.source.index("]", old[-1].end) + 1] = ""
        return self


def column_below(node: Node) -> int:
    """Where a block starts that takes a node's place on the next line."""
    for holder in node.ancestors():
        if holder.parent and holder.parent.kind == kinds.FIELDS:
            return holder.column + 2
        if holder.parent and holder.parent.kind == kinds.CALC_STEPS:
            return indentation_at(holder.parent.children[-1]) + 2
        is_step = holder.parent and holder.parent.kind in (kinds.BLOCK, *kinds.LAID_OUT_IN_LINES)
        if is_step and holder.kind != kinds.BLOCK:
            return indentation_at(holder) + 2
    return [node, *node.ancestors()][-1].column + 2
