"""Cheap attempts to prove that a statement is false."""

from collections.abc import Iterator
from itertools import islice, product

from lean_engine.snapshot.module import Binder, Constant
from lean_engine.syntax.tactics import call_text

SMALL_VALUES = {
    "Nat": ["0", "1", "2", "3"],
    "Int": ["0", "1", "(-1)", "2"],
    "Rat": ["0", "1", "(-1)"],
    "Real": ["0", "1", "(-1)"],
    "Bool": ["false", "true"],
    "List": ["[]", "[0]", "[0, 1]", "[1, 0]"],
    "Array": ["#[]", "#[0]", "#[0, 1]"],
    "Option": ["none", "(some 0)"],
    "Sort": ["Nat", "False", "True"],
}
MOST_INSTANCES = 48
EVALUATE = "first | decide | omega"


def _values(binder: Binder) -> list[str]:
    if binder.role == "hypothesis":
        return [f"(by {EVALUATE} | simp)"]
    return (
        ["inferInstance"]
        if binder.role == "instance"
        else SMALL_VALUES.get(binder.head, ["default"])
    )


def refutations(theorem: Constant, simp_arguments: list[str]) -> Iterator[str]:
    """Proofs of the negated statement."""
    simp = call_text("simp", simp_arguments)
    yield from ("decide", simp, "omega", "grind")
    choices = [list(enumerate(_values(binder))) for binder in theorem.binders]
    smallest = sorted(
        islice(product(*choices), 100 * MOST_INSTANCES), key=lambda c: sum(n for n, _ in c)
    )
    for chosen in smallest[:MOST_INSTANCES]:
        arguments = " ".join(value for _, value in chosen)
        instance = f"intro claim; have wrong := @claim {arguments}; revert wrong; clear claim"
        yield f"{instance}; {EVALUATE} | {simp}"
