"""`inline`, `merge` and `drop-hypothesis`, each on the ways in which a proof can name a lemma.

A case is a namespace of one project. All of them are applied together, and the result must build.
"""

import tomllib
from pathlib import Path

import pytest

from lean_engine.passes.batch import Batch
from lean_engine.passes.drafts.pieces import Refused
from lean_engine.passes.operations.drop_hypothesis import drop_hypothesis
from lean_engine.passes.operations.inline import inline
from lean_engine.passes.operations.merge import merge
from tests.benches import Built

CASES = tomllib.loads((Path(__file__).parents[1] / "call_cases.toml").read_text())
HEADERS = {"Base": "", "Side": "", "User": "import Lib.Base\n\n"}


def section(name, text):
    return f"namespace {name}\n\n{text}\nend {name}\n"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    files = {"Lib.lean": "import Lib.User\nimport Lib.Side\n"}
    for module, header in HEADERS.items():
        parts = [section(name, case[module]) for name, case in CASES.items() if module in case]
        files[f"Lib/{module}.lean"] = header + "\n".join(parts)
    return Built.create(tmp_path_factory.mktemp("calls"), files)


@pytest.fixture(scope="module")
def outcomes(built):
    """For each case its change set or its refusal. The change sets are written."""
    snapshot, found = built.analysis.snapshot, {}
    with built.bench() as bench:
        drafts = {name: bench.draft(module) for name, module in snapshot.modules.items()}
        bench.draft = lambda module: drafts[module.name]
        for name, case in CASES.items():
            operation, first, *rest = case["do"].split()
            (declaration,) = snapshot.by_label[f"{name}.{first}"]
            if operation == "merge":
                rest = snapshot.by_label[f"{name}.{rest[0]}"]
            run = {"inline": inline, "merge": merge, "drop-hypothesis": drop_hypothesis}[operation]
            try:
                found[name] = run(bench, declaration, *rest)
            except Refused as refusal:
                found[name] = str(refusal)
    changes = [change for change in found.values() if not isinstance(change, str)]
    Batch(built.analysis.context, built.repository.folder, lambda change: False).write(changes)
    return found


@pytest.mark.parametrize("name", CASES)
def test_result(built, outcomes, name):
    case, outcome = CASES[name], outcomes[name]
    if "refusal" in case:
        assert case["refusal"] in outcome
        return
    assert not isinstance(outcome, str), outcome
    written = "".join(built.text(f"Lib/{module}.lean") for module in HEADERS)
    for expected in case["after"]:
        assert expected in written


@pytest.mark.usefixtures("outcomes")
def test_the_results_build_without_a_warning(built):
    built.repository.lake("build", "--wfail")
