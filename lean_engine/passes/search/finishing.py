"""The last thing done to a command whose proof has changed: the touches, and then the printer."""

from collections.abc import Callable
from dataclasses import dataclass

from lean_engine.passes.search.style import has_new_long_line
from lean_engine.passes.search.touches import TOUCHES, Touch, touched
from lean_engine.probe.session import Session
from lean_engine.syntax import kinds
from lean_engine.syntax.layout import laid_out, wrapped
from lean_engine.syntax.tree import Node, is_same_syntax


@dataclass(frozen=True)
class Finisher:
    """For new versions of the command that the session stands before."""

    session: Session
    old: str
    """The command before any edit. Empty if it is new."""
    columns: int

    def finished(self, text: str, holds: Callable[[str], bool]) -> str:
        """Lean has accepted `text`. It is asked again, through `holds`, only about touches."""
        tree = self.session.parse_command(text)
        old = self.session.parse_command(self.old) if self.old else tree
        if not tree or not old:
            return text
        by_kind = [found for touch in TOUCHES if (found := _in_proofs(tree, [*touch(tree, old)]))]

        def works(touches: list[Touch]) -> bool:
            return holds(touched(text, touches))

        chosen = [touch for touches in by_kind for touch in touches]
        if chosen and not works(chosen):
            chosen = []
            for touches in by_kind:
                chosen += touches if works(chosen + touches) else []
        new = self.printed(touched(text, chosen))
        is_too_wide = chosen and has_new_long_line(text, new, self.columns)
        return self.printed(text) if is_too_wide else new

    def printed(self, text: str, *, is_thorough: bool = True) -> str:
        """Laid out in a way that Lean parses just as it does `text`, which thus needs no check."""
        tree = self.session.parse_command(text)
        for layout in (laid_out, wrapped) if is_thorough else (wrapped,):
            new = layout(tree, self.old.split("\n"), self.columns) if tree else text
            if new == text or is_same_syntax(tree, self.session.parse_command(new)):
                return new
        return text


def _in_proofs(tree: Node, touches: list[Touch]) -> list[Touch]:
    """Statements stay as they are, and so does the data of a definition."""
    proofs = [
        proof
        for value in tree.find(*kinds.VALUES)
        for proof in (
            [value]
            if value.parent and value.parent.token("theorem", "lemma")
            else value.find(kinds.BY)
        )
    ]
    return [touch for touch in touches if any(p.start <= touch[0] < p.end for p in proofs)]
