"""Shapes of project, and states of it, that were met in public repositories."""

import json

from tests.projects import VERBOSE


def test_audit_lists_only_proofs_as_slow_proofs(make_project):
    costly_type = "inductive Colour | red | green (shade : Nat) deriving DecidableEq, Repr\n"
    project = make_project({"Lib.lean": costly_type + VERBOSE})

    report = json.loads(project.leanloop("audit", "--json").stdout)

    assert [entry["declaration"] for entry in report["slowest_proofs"]] == ["swap"]


def test_a_failed_build_names_the_remedy_that_fits_the_command(make_project):
    project = make_project({"Lib.lean": "theorem wrong : False := rfl\n"})

    assert "working tree. Fix these errors" in project.leanloop("audit", expect=2).stderr
    assert "Give --base" in project.leanloop("check", "--base", "HEAD", expect=2).stderr
    assert "commit a fix" in project.leanloop("compress", expect=2).stderr
