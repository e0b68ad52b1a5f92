import pytest

from lean_engine.toolchain import is_named_by, toolchain_name
from loops.engine.self_test.cases import EDITED_FILE, FILES, GROUPS


@pytest.mark.parametrize(
    ("text", "version", "fits"),
    [
        ("leanprover/lean4:v4.28.0\n", "4.28.0", True),
        ("\ufeff leanprover/lean4:4.28.0\r\n\r\n", "4.28.0", True),
        ("\ufeffleanprover/lean4:v4.28.0\r\n", "4.33.0", False),
        ("v4.28.0", "4.28.1", False),
        ("leanprover/lean4: V4.28.0 # for Mathlib", "4.33.0", False),
        ("leanprover/lean4:v4.28", "4.33.0", False),
        ("4.28.0", "4.28.0-rc1", False),
        ("leanprover/lean4:v4.28.0-rc1", "4.28.0", False),
        ("leanprover/lean4:v4.28.0-rc1", "4.28.0-rc1", True),
        ("leanprover/lean4:nightly-2026-08-01", "4.34.0-nightly-2026-08-01", True),
        ("leanprover/lean4-nightly:nightly-2026-08-01", "4.33.0", False),
        ("leanprover/lean4-pr-releases:pr-release-12345", "4.33.0", False),
        ("leanprover/lean4:stable", "4.33.0", True),
        ("../lean4/build/release/stage1", "4.34.0-pre", True),
    ],
)
def test_which_lean_a_toolchain_file_names(text, version, fits):
    assert is_named_by(toolchain_name(text), version, f"leanprover/lean4:{version}") == fits


def test_each_edit_of_the_self_test_changes_one_place():
    for cases in GROUPS:
        text = FILES[EDITED_FILE]
        for case in cases:
            assert text.count(case.old) == 1, case.name
            text = text.replace(case.old, case.new)
