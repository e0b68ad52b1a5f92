"""Names in Mathlib's style, made from a statement: `length_append`, `le_of_dvd`."""

from collections.abc import Iterator, Sequence
from itertools import count, groupby

from lean_engine.probe.claim import Skeleton

BETWEEN = {
    **{"Eq": "eq", "HEq": "heq", "Ne": "ne", "Iff": "iff", "And": "and", "Or": "or", "→": "imp"},
    **{"LE.le": "le", "LT.lt": "lt", "GE.ge": "ge", "GT.gt": "gt", "Dvd.dvd": "dvd"},
    **{"HasSubset.Subset": "subset", "Membership.mem": "mem"},
}
WORDS = {
    **{"HAdd.hAdd": "add", "HSub.hSub": "sub", "HMul.hMul": "mul", "HDiv.hDiv": "div"},
    **{"HMod.hMod": "mod", "HPow.hPow": "pow", "HSMul.hSMul": "smul", "HAppend.hAppend": "append"},
    **{"HShiftLeft.hShiftLeft": "shiftLeft", "HShiftRight.hShiftRight": "shiftRight"},
    **{"HAnd.hAnd": "and", "HOr.hOr": "or", "HXor.hXor": "xor", "Singleton.singleton": "singleton"},
    **{"EmptyCollection.emptyCollection": "empty", "0": "zero", "1": "one", "2": "two"},
    **{"3": "three", "4": "four", "Nat.cast": "natCast", "Int.cast": "intCast"},
}
# These say how a term is written, not what it is about.
SILENT = ("OfNat.ofNat", "DFunLike.coe", "Decidable.decide", "Prod.mk", "id")
LONGEST = 50
MOST_WORDS_A_SIDE = 3


def _split(term: Skeleton) -> tuple[str, list[Skeleton]]:
    head, *parts = term
    return str(head), [part for part in parts if isinstance(part, list)]


def _word(head: str) -> str:
    last = WORDS.get(head) or BETWEEN.get(head) or head.rpartition(".")[2]
    if head in SILENT or last.startswith(("match_", "_", "«")) or not last[:1].isalpha():
        return ""
    return last[0].lower() + last[1:]


def _words(term: Skeleton, most: int) -> list[str]:
    """The outermost first, as in `length_append`."""
    found = []
    for each in (pending := [term]):
        head, parts = _split(each)
        # A number before an operator is named before it, as in `zero_add`.
        is_after_number = head in WORDS and len(parts) == 2 and _split(parts[0])[0].isdigit()
        before = [_word(_split(parts.pop(0))[0])] if is_after_number else []
        found.append("_".join(filter(None, [*before, _word(head)])))
        pending += parts
    return [word for word in dict.fromkeys(found) if word][:most]


def _phrase(proposition: Skeleton, most: int) -> list[str]:
    head, parts = _split(proposition)
    if head == "Not" and parts and _split(parts[0])[0] == "Eq":
        head, parts = "Ne", _split(parts[0])[1]
    if head == "Not" and parts:
        return ["not", *_phrase(parts[0], most)]
    if head == "Exists" and parts:
        return ["exists", *_phrase(parts[0], most)]
    if head not in BETWEEN or len(parts) != 2:
        return _words(proposition, most)
    if head == "Membership.mem":
        parts.reverse()
    say = _phrase if head in ("Iff", "And", "Or", "→") else _words
    left, right = (say(part, most) for part in parts)
    if left == ["zero"] and head in ("LT.lt", "LE.le"):
        return [*right, "pos" if head == "LT.lt" else "nonneg"]
    if right == ["true"] and left and head == "Eq":
        return left
    # Without its head, what remains of the right side would claim something else.
    is_repeated = right[:1] == left[:1]
    return [*left, BETWEEN[head], *(word for word in right if not is_repeated and word not in left)]


def names_for(conclusion: Skeleton, hypotheses: Sequence[Skeleton]) -> Iterator[str]:
    """Without end, the best first. Primes come last, for when the statement has no more to say."""
    premises = list(hypotheses)
    while _split(conclusion)[0] == "→":
        premise, conclusion = _split(conclusion)[1]
        premises.append(premise)
    # The latest hypothesis is usually the one that says most about this very conclusion.
    premises.reverse()
    found = []
    for most in range(1, MOST_WORDS_A_SIDE + 1):
        said = _phrase(conclusion, most)
        reasons = [phrase for premise in premises if (phrase := _phrase(premise, most))]
        for taken in range(min(len(reasons), 2) + 1):
            words = said + [word for reason in reasons[:taken][::-1] for word in ("of", *reason)]
            found.append((most, taken, "_".join(word for word, _ in groupby(words))))

    def rank(option: tuple[int, int, str]) -> tuple[int, int, int]:
        most, taken, name = option
        return max(LONGEST, len(name)), abs(taken - 1), -most

    names = [name for _, _, name in sorted(found, key=rank) if name] or ["holds"]
    yield from dict.fromkeys(names)
    yield from (names[0] + "'" * primes for primes in count(1))
