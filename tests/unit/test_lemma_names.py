"""Names for new lemmas."""

from itertools import islice

import pytest

from lean_engine.passes.lemmas.names import names_for

X = [""]


@pytest.mark.parametrize(
    ("conclusion", "hypotheses", "name"),
    [
        (["LE.le", X, X], [["Dvd.dvd", X, X]], "le_of_dvd"),
        (["LT.lt", ["0"], ["List.length", X]], [["Not", ["Eq", X, ["List.nil"]]]], "length_pos_of_ne_nil"),
        (["Membership.mem", ["HAppend.hAppend", X, X], X], [], "mem_append"),
        (["Eq", ["List.isEmpty", X], ["Bool.true"]], [], "isEmpty"),
        (["Eq", ["getD", ["push", X]], ["getD", X, ["0"]]], [], "getD_push_eq"),
        (["→", ["Nat.Prime", X], ["Not", ["Even", X]]], [], "not_even_of_prime"),
        (["Eq", ["HMul.hMul", ["1"], X], ["Neg.neg", X]], [], "one_mul_eq_neg"),
    ],
)  # fmt: skip
def test_a_name_reads_as_its_statement(conclusion, hypotheses, name):
    assert next(names_for(conclusion, hypotheses)) == name


def test_there_is_always_another_name_and_none_is_numbered():
    names = list(islice(names_for(X, []), 5))
    assert len(set(names)) == 5
    assert not any(character.isdigit() for character in "".join(names))
