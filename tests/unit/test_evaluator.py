from evaluator.model import PART_LENGTH, parts_of


def test_a_large_diff_is_shown_whole_in_parts():
    header = "diff --git a/A.lean b/A.lean\n"
    lines = [f"-line {number}\n" for number in range(20_000)]

    parts = list(parts_of(header + "".join(lines)))

    assert len(parts) > 2
    assert all(part.startswith(header) and len(part) <= PART_LENGTH for part in parts)
    assert "".join(part.removeprefix(header) for part in parts) == "".join(lines)
