import pytest
from hypothesis import given
from hypothesis import strategies as st

from lean_engine.passes.change_sets import TextEdit
from lean_engine.passes.editing import edited
from lean_engine.syntax.source import measure


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("a\n\n  \nb", 2),
        ("a; b <;> c;", 3),
        ("a -- b; c\n/- d\n /- e -/ f -/ g\n/-- doc -/", 2),
        ("a /- b\n c -/ d", 2),
        ('"a; -- b" c', 1),
        ('"a\n\nb"', 2),
        ("';' '\"' ; x", 2),
        ("'\\'' ; x", 2),
        ("h' ; h'' ; x", 3),
        ("xs[i]'h; ys[j]'g", 2),
        ('r#"a " ; b"# ; c', 2),
        ('s!"{f "; --"} ;" ; c', 2),
        ("«a; -- b» ; c", 2),
        ("/--/ a; b -/ c", 1),
    ],
)
def test_normalized_lines(text, lines):
    assert measure(text).normalized_loc == lines


TACTICS = st.lists(
    st.sampled_from(["simp [a, b]", "exact ⟨x, h'⟩", 'trace "a; b"', "rfl"]), min_size=1
)


@given(TACTICS, st.sampled_from(["; ", " <;> ", "\n\n", " -- c; d\n", "\n/- /- x -/\n-/"]))
def test_layout_and_comments_earn_nothing(tactics, glue):
    plain, other = measure("\n".join(tactics)), measure(glue.join(tactics))
    assert (plain.normalized_loc, plain.tokens) == (other.normalized_loc, other.tokens)


@given(st.text(alphabet="/-\"'\\{}s!r#«»;\n a"))
def test_any_text_can_be_measured(text):
    assert measure(text).normalized_loc <= len(text)


def test_an_edit_keeps_the_line_endings_around_it():
    original = "α\r\nb\nc\r\nd\r\ne".encode()
    result = edited(original, [TextEdit("file", 4, "c\nd", "x\ny\nz")])
    assert result == "α\r\nb\nx\r\ny\r\nz\r\ne".encode()
