"""The lock, case by case. Each file in `lock_cases` holds whole projects and edits to them."""

import json
import tomllib

import pytest

from tests.projects import ROOT

CASES = {
    name: case
    for path in sorted((ROOT / "tests" / "lock_cases").glob("*.toml"))
    for name, case in tomllib.loads(path.read_text()).items()
}


@pytest.mark.parametrize("name", CASES)
def test_verdict(make_project, name):
    case = CASES[name]
    project = make_project(case["before"])
    project.write({path: text or None for path, text in case["after"].items()})
    options = ["--objective", case.get("objective", "refactor"), *case.get("options", [])]

    done = project.leanloop(
        "check", "--base", "HEAD", "--json", *options, expect=int(case["expect"] == "reject")
    )

    findings = [
        f"[{f['gate']}] {f['file']}:{f['line']} {f['declaration']}: {f['message']}"
        for f in json.loads(done.stdout)["findings"]
    ]
    # An edit that is rejected by accident shows nothing about the lock.
    assert not [f for f in findings if "`lake build`" in f or f.startswith(("[size]", "[scope]"))]
    missing = [text for text in case.get("findings", []) if not any(text in f for f in findings)]
    assert missing == [], "\n".join(findings)
