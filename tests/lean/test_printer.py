"""How leanloop lays out and finishes what it writes. All cases share one Lean process."""

import random
from textwrap import dedent

import pytest

from lean_engine.passes.proving.prover import Prover
from lean_engine.passes.search.axiom_limits import AxiomLimit
from lean_engine.passes.search.bounds import Bounds
from lean_engine.passes.search.clutter import is_more_cluttered
from lean_engine.passes.search.finishing import Finisher
from lean_engine.passes.search.proof_search import ProofSearch
from lean_engine.passes.search.trials import Notes
from lean_engine.syntax.layout import columns_kept_by, laid_out, wrapped
from lean_engine.syntax.source import comments
from lean_engine.syntax.tree import is_same_syntax
from tests.lean import test_moves
from tests.lean.test_moves import accepted, theorem

lean, parse = test_moves.lean, test_moves.parse
COLUMNS = 50
"""Narrow, to keep the cases short. They need only parse."""

# Each is given to the printer with its tactics on one line, and must come out as it stands here.
BROKEN = {
    "between arguments": """
        exact Nat.lt_of_le_of_lt first_bound
          (second_bound left right middle).1 third""",
    "no word alone": """
        exact some_lemma alpha beta gamma delta epsilon
          zeta h""",
    "within an argument that is too long": """
        exact outer first
          (inner alpha beta gamma delta epsilon zeta eta
            theta iota)
          last one""",
    "a list": """
        simp only [first_lemma, second_lemma a b,
          third_lemma a b c d e f, fourth] at h""",
    "after using": """
        simpa [first_lemma, second_lemma] using
          third_lemma alpha beta gamma""",
    "a function stays whole": """
        exact List.forall_mem_cons alpha beta gamma
          (fun h => second_lemma h alpha)""",
    "the type of a have": """
        have key : first_function alpha beta gamma =
            second_function alpha beta := by
          simp only [first_lemma, second_lemma]""",
    "the term of a have": """
        have key : first alpha = second alpha :=
          some_lemma alpha beta gamma""",
    "the tactic of a have": """
        have key : first alpha = second alpha := by
          simp only [first_lemma, second_lemma]""",
    "after a combinator": """
        induction items generalizing total <;>
          simp_all [first_lemma, second_lemma]""",
    "before a combinator": """
        cases found : first_test alpha beta gamma &&
            second_test alpha <;>
          simp_all [first_lemma, second_lemma]""",
    "no word alone before a proof": """
        have key :
            first_function alpha beta gamma = true :=
          some_lemma alpha""",
    "before a pipe": """
        exact first_lemma alpha beta gamma delta
          |>.trans second_lemma""",
    "a type stays whole": """
        have key :
            some_property alpha beta gamma delta := by
          simp only [first_lemma, second_lemma]""",
    "a pattern": """
        obtain ⟨witness, bound, equation⟩ :=
          existence alpha beta gamma""",
}

# A whole command, before and after.
COMMANDS = {
    "a signature": (
        "/-- Why. -/\nprivate theorem sum_le {n : Nat} (items : List Nat) (bound : ∀ x ∈ items, x ≤ n) "
        ": items.sum ≤ items.length * n := by\n  left\n  rfl",
        """
        /-- Why. -/
        private theorem sum_le {n : Nat}
            (items : List Nat)
            (bound : ∀ x ∈ items, x ≤ n) :
            items.sum ≤ items.length * n := by
          left
          rfl""",
    ),
    "a conclusion starts its line": (
        "theorem add_self (a : Nat) (b : Nat) : a + a = 2 * b := by simp",
        "theorem add_self (a : Nat) (b : Nat) :\n    a + a = 2 * b := by simp",
    ),
    "a long binder starts its line": (
        "theorem t {first second : Nat} {third : List Nat} (h : some_function first second third = other first) : p := rfl",
        """
        theorem t {first second : Nat} {third : List Nat}
            (h : some_function first second third =
              other first) :
            p := rfl""",
    ),
    "the pattern of an arm": (
        "theorem t : p\n  | first :: others, second, third, fourth, fifth, h => by\n      left\n      rfl",
        "theorem t : p\n  | first :: others, second, third, fourth,\n      fifth, h => by\n      left\n      rfl",
    ),
    "steps that share a line": (
        "theorem t : p := by\n  have := f alpha; dsimp only [beta] at this; try left; omega",
        """
        theorem t : p := by
          have := f alpha
          dsimp only [beta] at this
          try left; omega""",
    ),
    "a long comment": ("theorem t : p := by\n  rfl -- " + "x" * 60,) * 2,
    "a block within a term moves with its comments": (
        "theorem t : p := by\n  exact some_lemma alpha beta gamma delta epsilon (by\n    -- Why.\n    left\n    rfl)",
        """
        theorem t : p := by
          exact some_lemma alpha beta gamma delta epsilon
            (by
              -- Why.
              left
              rfl)""",
    ),
}

LOOSE = """\
theorem t (a : Nat)
    (b : Nat) : p := by
  induction a with
  | zero =>
      simp
  | succ n ih =>
      have h :
          f n = 1 := by
        rw [one,
          two]
      have k : p := by
        -- Why.
        simp
      constructor
      ·
        exact g
          h -- This one.
      · calc
          a
            = b := by
              simp
          _ = c :=
            d
  | other =>
      left; rfl
termination_by
  a"""
TIGHT = """\
theorem t (a : Nat)
    (b : Nat) : p := by
  induction a with
  | zero => simp
  | succ n ih =>
      have h : f n = 1 := by rw [one, two]
      have k : p := by
        -- Why.
        simp
      constructor
      · exact g h -- This one.
      · calc
          a = b := by simp
          _ = c := d
  | other =>
      left; rfl
termination_by a"""

SENSITIVE = [
    "exact { a := 1\n        b := 2 }",
    f"exact {{\n  a := {'x' * 50},\n  b := {'y' * 50}\n}}",
    "conv =>\n  lhs\n  rw [a]",
    "first\n| left\n| right",
    "classical\nsimp",
    "exact\n  let x := 1\n  f x",
    'exact g "a\n  b"',
    "simp [a, -- Why.\n  b]",
    "(left\n rfl)",
    "if h : p then left\nelse right",
    "match x with\n| a\n| b => rfl",
]


def text_of(case):
    return dedent(case).lstrip("\n")


@pytest.mark.parametrize("case", BROKEN.values(), ids=BROKEN)
def test_a_long_step_is_broken_where_a_person_would(parse, case):
    tree = parse(" ".join(case.split()))
    assert wrapped(tree, columns=COLUMNS) == text_of(case)
    assert is_same_syntax(tree, parse(text_of(case)))


@pytest.mark.parametrize(("before", "after"), COMMANDS.values(), ids=COMMANDS)
def test_a_command_is_wrapped(lean, before, after):
    tree = lean.parse_command(before)
    assert wrapped(tree, columns=COLUMNS) == text_of(after)
    assert is_same_syntax(tree, lean.parse_command(text_of(after)))
    assert wrapped(tree, before.split("\n"), COLUMNS) == before


def test_what_fits_is_joined_and_the_statement_stays(lean):
    tree = lean.parse_command(LOOSE)
    assert laid_out(tree, LOOSE.split("\n")) == TIGHT
    assert wrapped(tree) == LOOSE


@pytest.mark.parametrize("proof", SENSITIVE)
def test_line_breaks_that_carry_meaning_stay(lean, proof):
    text = theorem(": p", f"skip\n{proof}")
    assert laid_out(lean.parse_command(text)) == text


@pytest.mark.parametrize(("indentation", "proof"), [(4, ":= by simp"), (8, ":= by\n  simp")])
def test_a_proof_is_not_glued_to_a_deep_line(lean, indentation, proof):
    statement = f"theorem t : a =\n{' ' * indentation}b "
    old = f"{statement}:= by\n  left\n  simp"
    tree = lean.parse_command(f"{statement}:= by simp")
    assert laid_out(tree, old.split("\n")) == statement + proof


def test_no_width_changes_the_parse_or_loses_a_comment(lean):
    proofs = [proof for _, _, proof, _ in test_moves.CASES.values()] + SENSITIVE
    widths = random.Random(0)
    for text in [LOOSE, *(theorem("(a b : Nat) : p", proof) for proof in proofs)]:
        tree = lean.parse_command(text)
        new = laid_out(tree, columns=widths.randrange(20, 60))
        assert is_same_syntax(tree, lean.parse_command(new)), new
        assert [c.text.split() for c in comments(new)] == [c.text.split() for c in comments(text)]


@pytest.mark.parametrize(
    ("widths", "limit"),
    [([78] * 8, 80), ([78] * 8 + [81], 100), ([78, 88] * 8, 90), ([78] * 3, 100), ([40] * 99, 100)],
)
def test_a_file_shows_its_limit(widths, limit):
    assert columns_kept_by("\n".join("x" * width for width in widths)) == limit


# A statement, a proof before the search, what the search left, and that after the touches.
TOUCHED = {
    "by exact": (": ∀ n, P n → P (n + 1)", "\n  | _, h => by\n    skip\n    exact up h", "\n  | _, h => by exact up h", "\n  | _, h => up h"),
    "by exact above its term": ("(p : P 1) : P 2", " := by exact up p", " := by\n  exact up (by\n    skip\n    exact p)", " :=\n  up (by\n    skip\n    exact p)"),
    "tuples": (": 1 = 1 ∧ 2 = 2 ∧ 3 = 3", " := by simp", " := ⟨rfl, ⟨rfl, rfl⟩⟩", " := ⟨rfl, rfl, rfl⟩"),
    "parentheses": ("(p : P 0) : P 1", " := by exact up p", " := (up (p))", " := up p"),
    "a function of a dot": (": P 0 → P 1", " := up", " := (up ·)", " := (up ·)"),
    "by rfl": (": P 0 → 1 = 1", " := by intro h; clear h; rfl", " := fun h => by rfl", " := fun _ => rfl"),
    "one touch fails": (": P 0 ∧ P 1 → (P 0 ↔ P 0) ∧ P 0", " := by rintro ⟨a, b⟩; simp [a, b]",
        " := by\n  rintro ⟨a, b⟩\n  exact ⟨by rfl, a⟩", " := by\n  rintro ⟨a, _⟩\n  exact ⟨by rfl, a⟩"),
    "a name that automation uses": ("(n : Nat) : 1 < n → 0 < n", " := fun h => Nat.lt_of_succ_lt h", " := by\n  intro h\n  omega", " := by\n  intro h\n  omega"),
    "two simps": (": f (f 0) = 2", " := by rw [f0, f1]", " := by\n  simp only [f0, f0]\n  simp [f1]", " := by simp [f0, f1]"),
    "the statement": (": (f 0) = (1)", " := by rw [f0]", " := (f0)", " := f0"),
}  # fmt: skip


@pytest.mark.parametrize(("statement", "old", "new", "expected"), TOUCHED.values(), ids=TOUCHED)
def test_what_edits_leave_behind_is_cleared_away(lean, statement, old, new, expected):
    head = f"theorem t {statement}"
    finisher = Finisher(lean, head + old, 100)
    result = finisher.finished(head + new, lambda text: not lean.elaborate(text).errors)
    assert result == head + expected


@pytest.mark.parametrize(
    ("new", "is_cluttered"),
    [
        ("exact f (by omega)", False),
        ("rw [f (by omega)]", False),
        ("exact f (g (by omega))", True),
        ("simp [f (by omega)]", True),
        ("rw [show a = b by omega]", True),
        ("rw [← v.run.2.2.2]", True),
        ("exact f (g a |>.symm)", True),
        ("exact f (g (h (i (j a))))", True),
        ("exact f" + " argument" * 25, True),
    ],
)
def test_no_edit_adds_clutter_but_an_author_may(parse, new, is_cluttered):
    steps = parse(new).parts
    assert is_more_cluttered(parse("have h := f\nexact h").parts, steps) == is_cluttered
    assert not is_more_cluttered(parse(f"skip\n{new}").parts, steps)


@pytest.mark.parametrize(
    ("proof", "expected"),
    [
        ("skip\nrefine both\n  ?_\n  ?_\nall_goals\n  exact p", "refine both ?_ ?_\n  all_goals exact p"),
        ("refine both\n  ?_\n  ?_\nall_goals\n  exact p", None),
    ],
    ids=["in a proof that changes", "not for its own sake"],
)  # fmt: skip
def test_the_search_lays_a_proof_out_again(lean, proof, expected):
    command = accepted(lean, theorem("(p : P 1) : P (1 + 1)", proof))
    bounds = Bounds(AxiomLimit(()))
    versions = ProofSearch(lean, command, (), bounds, Notes(unit=32)).versions(is_theorem=True)
    assert [v.text.partition("by\n  ")[2] for v in versions] == [expected] * bool(expected)


def shortest(lean, statement, proof, columns=100):
    bounds = Bounds(AxiomLimit(("*",)), columns=columns)
    command = accepted(lean, theorem(statement, proof))
    search = ProofSearch(lean, command, (), bounds, Notes(unit=128))
    return search.versions(is_theorem=True)[0].text.removeprefix(f"theorem t {statement} ")


def test_the_search_keeps_a_narrower_limit(lean):
    proof = "skip\nexact both\n  (both first second)\n  (both second first)"
    statement = "(first second : P 1) : P 4"
    assert shortest(lean, statement, proof, 45) == (
        ":=\n  both (both first second)\n    (both second first)"
    )


def test_the_search_unfolds_the_statement_as_prove_would(lean):
    proof = "apply Nat.le_antisymm\n· unfold plus\n  omega\n· apply Nat.le_of_eq\n  unfold plus\n  omega"
    statement = "(x y z : Nat) : plus x (plus z y) = plus (plus y z) x"
    assert shortest(lean, statement, proof) == ":= by grind [plus]"


def test_prove_writes_short_names_within_the_limit(lean):
    start, names = lean.state, [f"function_number_{n}" for n in range(4)]
    for command in ["namespace Some.Place", *(f"def {name} (n : Nat) := n" for name in names)]:
        lean.go_to(accepted(lean, command).state)
    claim = "theorem t (n : Nat) :\n" + "".join(f"    {name} <|\n" for name in names) + "    n = n"
    claim = claim.replace(":\n    ", ":\n    (").replace("n = n", "n) = n")
    prover = Prover(lean, lean.elaborate(f"{claim} := sorry"), [], [], (), COLUMNS)

    listed = ", ".join(f"Some.Place.{name}" for name in names)
    proved = prover.first_proof(prover.holes[0], [f"simp [{listed}]"])
    lean.go_to(start)

    assert proved.text.removeprefix(claim) == (
        " := by\n  simp [function_number_0, function_number_1,\n    function_number_2, function_number_3]"
    )
