"""Shapes of project, and states of it, that were met in public repositories."""

import json

from tests.projects import VERBOSE

TIME_RUNS_OUT_IN_THE_FIRST_FILE = """
import math, types
from lean_engine.passes import walk
from lean_engine.passes.search import shortening
search = shortening._shorter_versions
def slow(*arguments):
    walk.time = types.SimpleNamespace(time=lambda: math.inf)
    return search(*arguments)
shortening._shorter_versions = slow
"""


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


def test_neither_log_nor_commit_claims_a_search_that_the_time_limit_prevented(make_project):
    sources = {"Lib/A.lean": VERBOSE, "Lib/B.lean": VERBOSE.replace("swap", "flipped").replace("Nat", "Int")}  # fmt: skip
    project = make_project({"Lib.lean": "import Lib.A\nimport Lib.B\n", **sources})

    limits = ("--time-limit", "1h", "--once", "--jobs", "1")
    log = project.after(TIME_RUNS_OUT_IN_THE_FIRST_FILE, *limits).stderr

    [searched] = project.git("diff", "--name-only", "main", "wip/main").split()
    [skipped] = sources.keys() - {searched}
    assert f"Searching file={searched}" in log and f"Searching file={skipped}" not in log
    message = project.git("log", "-1", "--format=%b", "wip/main")
    assert searched in message and skipped not in message
    assert project.tasks()[f"Search for shorter proofs in `{skipped}`"] == "open"
