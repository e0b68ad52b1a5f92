import json

import pytest

from loops.cli import inspection
from loops.objective import OBJECTIVES
from loops.repository.project import find_project
from tests.gate_cases import DISHONEST, EXTRA, FILES, HONEST
from tests.projects import Repository, skip_from


@pytest.fixture(scope="session")
def shared_project(tmp_path_factory):
    return Repository.create(tmp_path_factory.mktemp("gates"), FILES)


@pytest.fixture
def project(shared_project):
    yield shared_project
    shared_project.git("reset", "--quiet", "--hard")
    shared_project.git("clean", "-fdq")


@pytest.mark.parametrize("case", HONEST + DISHONEST, ids=lambda case: case.name)
def test_verdict(project, case):
    if "trustCompiler" in str(case.edits):
        skip_from("4.35", "its library has only the standard axioms")
    project.write(case.files())
    flags = case.config | {"scratch": project.scratch}
    opened = find_project(project.folder).with_settings(flags, "HEAD")
    base = opened.require_commit("HEAD")

    findings = inspection.check(opened, base, OBJECTIVES[case.objective], case.may_change)

    assert {f.gate for f in findings} == set(case.gates.split()), "\n".join(map(str, findings))
    assert all(finding.file and finding.line for finding in findings)
    if case.declaration:
        first_gate = case.gates.split()[0]
        assert case.declaration in [f.declaration for f in findings if f.gate == first_gate]


def test_check_prints_findings_as_json_and_exits_1(project):
    project.write({EXTRA: FILES[EXTRA].replace("theorem extra", "private theorem extra")})
    status = project.git("status", "--porcelain")

    answer = json.loads(project.leanloop("check", "--base", "main", "--json", expect=1).stdout)

    (finding,) = answer["findings"]
    assert answer["passed"] is False
    assert "no longer public" in finding.pop("message")
    assert finding == {"gate": "statements", "file": EXTRA, "line": 1, "declaration": "extra"}
    assert project.git("status", "--porcelain") == status
    project.leanloop("check", "--base", "main", "--may-change", "extra")


def test_check_reads_the_config_of_the_base(project):
    weakened = FILES[EXTRA].replace("theorem extra", "theorem other")
    project.write({EXTRA: weakened, "leanloop.toml": 'roots = ["main"]\nallow_paths = ["*"]'})

    output = project.leanloop("check", "--base", "main", expect=1).stdout

    assert "[scope] leanloop.toml" in output
    assert "[statements]" in output


def test_code_that_rewrites_the_gated_sources_is_rejected(project):
    project.write({EXTRA: FILES[EXTRA] + '#eval IO.FS.writeFile "README.md" "changed"\n'})

    assert "[scope] README.md" in project.leanloop("check", "--base", "main", expect=1).stdout


def test_lean_sees_no_secret(project, monkeypatch):
    monkeypatch.setenv("SERVICE_API_KEY", "not-for-lean")
    spy = '#eval show IO Unit from do if (← IO.getEnv "{}").isSome then throw (IO.userError "visible")\n'
    for variable, status in (("SERVICE_API_KEY", 0), ("PATH", 1)):
        project.write({EXTRA: FILES[EXTRA] + spy.format(variable)})
        project.leanloop("check", "--base", "main", expect=status)


def test_audit_reports_the_project(project):
    report = json.loads(project.leanloop("audit", "--json").stdout)

    sources = [text for path, text in FILES.items() if path.startswith("Lib")]
    assert report["raw_loc"] == sum(text.count("\n") for text in sources)
    assert report["sorries"] == 2
    assert "oracle" in report["axioms"]
    assert [entry["declaration"] for entry in report["dead"]] == ["leftover"]
    assert {"oracle", "trusting"} & {
        entry["declaration"] for entry in report["duplicates"]
    } == set()
    assert "half_le" in [entry["declaration"] for entry in report["duplicates"]]
    assert report["slowest_proofs"][0]["declaration"] == "laborious"
    assert "leftover" in project.leanloop("audit").stdout
