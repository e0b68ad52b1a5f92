"""How a signature is laid out once its first binders are gone, and which binders can go."""

import pytest

from lean_engine.passes.drafts.pieces import Piece
from lean_engine.passes.structure.hoist_binders import Declaration
from lean_engine.passes.structure.hoist_plans import Stretch, hoists

WIDE = "(hypothesis : " + "p ∧ " * 18 + "p)"


def declaration(head, name="t", body=":= by\n  simp", **more):
    return Declaration(Piece((name,)), f"{head} {body}", body, (), 100, **more)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("theorem t (a : A)\n    (b : B) :\n    a = b", "theorem t (b : B) : a = b"),
        ("theorem t (a : A) (b : B)\n    (c : C) :\n    a =\n      b", "theorem t (b : B) (c : C) :\n    a =\n      b"),
        ("theorem t\n    (a : A)\n    : f a\n      = b", "theorem t\n    : f a\n      = b"),
        (f"theorem t\n    (a : A)\n    {WIDE} (b : B) :\n    p", f"theorem t\n    {WIDE} (b : B) :\n    p"),
        ("theorem t (a : A)\n    (h : p ∧\n      q) : p", "theorem t\n    (h : p ∧\n      q) : p"),
        ("/-- A theorem (x : X). -/\n@[simp] theorem t ⦃a : A⦄ : a = a", "/-- A theorem (x : X). -/\n@[simp] theorem t : a = a"),
    ],
)  # fmt: skip
def test_the_lines_that_lose_a_binder_fill_up_again(old, new):
    assert declaration(old).without(1) == declaration(new).text


@pytest.mark.parametrize(
    ("head", "movable"),
    [
        ("theorem t {α : Type} [BEq α] (n : Nat := 0) (m : Nat) : p", ["{α : Type}", "[BEq α]"]),
        ("theorem t (a : A) {α} (b : B) : p", ["(a : A)"]),
        ("theorem t (a : A) (_h : p) : p", ["(a : A)"]),
        ("theorem t /- Why. -/ (a : A) : p", []),
        ("theorem t.{u} {α : Type u} : p", []),
        ("def t {α : Type} (a : α) : α", ["{α : Type}"]),
        ("instance t {α : Type} : C α", []),
    ],
)
def test_only_plain_binders_can_go(head, movable):
    assert [group.text for group in declaration(head).movable] == movable


def test_a_section_ends_at_a_heading():
    head = "theorem t{}\n    (a : Alpha) (b : Beta)\n    (c : Gamma) :\n    f a b c"
    family = [declaration(head.format(i), f"t{i}", follows_heading=i == 4) for i in range(8)]
    other = declaration("theorem other : a = 0", "other")

    found = hoists(Stretch([*family, other], frozenset(), ends_scope=True))

    assert [list(hoist.run.declarations) for hoist in found] == [family[:4], family[4:]]
