import os
import shutil
import subprocess

import pytest

from lean_engine.toolchain import find_toolchain
from plumbing.errors import SetupError
from tests.projects import VERBOSE, pinned, toolchain


def path_without_lake():
    folders = os.environ["PATH"].split(":")
    return ":".join(folder for folder in folders if not os.access(f"{folder}/lake", os.X_OK))


@pytest.mark.parametrize("name", ["nightly-2025-01-01", "v4.0.99"])
def test_a_lean_that_cannot_be_installed_points_to_elan(make_project, name):
    project = make_project({"Lib.lean": VERBOSE, "lean-toolchain": f"leanprover/lean4:{name}"})

    done = project.leanloop("doctor", expect=2, env=os.environ | {"PATH": path_without_lake()})

    assert "Install elan" in done.stdout


def test_a_lake_of_another_version_is_refused(make_project):
    # The file is above the project, and what counts is the commit.
    project = make_project({"Lib.lean": VERBOSE, "lean-toolchain": None}, below="proofs")
    project.commit({"../lean-toolchain": "\ufeffleanprover/lean4:v4.1.0\r\n"})
    project.write({"../lean-toolchain": pinned()})

    for command in (["compress"], ["audit"], ["doctor"], ["check", "--base", "HEAD"]):
        output = project.leanloop(*command, expect=2).output
        assert "names leanprover/lean4:v4.1.0" in output
        assert f"runs Lean {toolchain().version}" in output
    assert project.git("branch", "--list", "wip/*") == ""


def test_a_run_goes_on_after_the_project_has_moved_to_another_lean(make_project):
    project = make_project({"Lib.lean": VERBOSE, "lean-toolchain": "leanprover/lean4:v4.1.0"})
    project.after("from lean_engine import toolchain; toolchain.is_named_by = lambda *_: True")
    project.commit({"lean-toolchain": pinned()})

    project.leanloop("compress")

    assert project.on_wip("lean-toolchain") == pinned()
    assert project.outcomes()[0] == "landed"


def test_a_toolchain_given_by_its_path_is_used(tmp_path, monkeypatch):
    expected = toolchain()
    (tmp_path / "own-lean").symlink_to(expected.root)
    monkeypatch.setenv("PATH", path_without_lake())

    assert find_toolchain("./own-lean", tmp_path).build == expected.build


@pytest.mark.skipif(not shutil.which("elan"), reason="needs elan")
def test_an_override_of_elan_is_followed(tmp_path, monkeypatch):
    expected, name, proxies, project = toolchain(), pinned().strip(), tmp_path / "bin", tmp_path / "project"  # fmt: skip
    proxies.mkdir()
    project.mkdir()
    for program in ("elan", "lake"):
        (proxies / program).symlink_to(shutil.which("elan"))
    monkeypatch.setenv("PATH", f"{proxies}:{path_without_lake()}")
    monkeypatch.setenv("ELAN_HOME", str(tmp_path / "elan"))
    monkeypatch.delenv("ELAN_TOOLCHAIN", raising=False)
    # This elan has no toolchain but the linked one.
    for arguments in (["toolchain", "link", "own", expected.root], ["override", "set", "own"]):
        subprocess.run(["elan", *arguments], cwd=project, check=True, capture_output=True)

    (project / "lean-toolchain").write_text(name)
    assert find_toolchain(name, project).build == expected.build
    assert [path.name for path in project.iterdir()] == ["lean-toolchain"]

    (project / "lean-toolchain").write_text("leanprover/lean4:v4.1.0")
    with pytest.raises(SetupError, match="elan override unset"):
        find_toolchain("leanprover/lean4:v4.1.0", project)


WITHOUT_THE_KERNEL = """
import pathlib
from lean_engine.probe.process import Probe
from loops.engine.self_test import record
record.cache_folder = lambda: pathlib.Path({cache!r})
ask = Probe.ask
def ask_a_lean_whose_replay_accepts_all(self, timeout, **request):
    answer = ask(self, timeout, **request)
    return answer | {{"replay_error": None}} if request["op"] == "inspect" else answer
Probe.ask = ask_a_lean_whose_replay_accepts_all
"""


def test_nothing_lands_with_a_lean_that_fails_the_self_test(make_project, tmp_path):
    project = make_project({"Lib.lean": VERBOSE})

    report = project.after(
        WITHOUT_THE_KERNEL.format(cache=str(tmp_path / "cache")), expect=2
    ).stderr

    assert "WRONG: rejects a proof that the kernel never saw" in report
    assert report.count("WRONG") == 1
    assert f"Lean {toolchain().version}, commit {toolchain().build}" in report
    assert project.git("branch", "--list", "wip/*") == ""
    assert not (tmp_path / "cache").exists()
