import os
import shutil
import subprocess

import pytest

from tests.lean.test_compress import DROP_FIRST, SHORT
from tests.projects import LAKEFILE, VERBOSE


def dependency_files(name):
    lakefile = LAKEFILE.replace('"lib"', f'"{name.lower()}"').replace("Lib", name)
    return {"lakefile.toml": lakefile, f"{name}.lean": f"def {name}.one := 1\n"}


def everything_in(*folders):
    paths = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    return {path: path.stat().st_mtime_ns for path in paths}


@pytest.mark.parametrize("built", [True, False], ids=["built", "not built"])
def test_dependencies_are_used_and_never_touched(make_project, built):
    beside = make_project(dependency_files("Beside"), name="beside")
    remote = make_project(dependency_files("Remote"), name="remote")
    requires = (
        '[[require]]\nname = "beside"\npath = "../beside"\n'
        '[[require]]\nname = "inside"\npath = "inside"\n'
        f'[[require]]\nname = "remote"\ngit = "{remote.folder}"\nrev = "main"\n'
    )
    inside = {f"inside/{path}": text for path, text in dependency_files("Inside").items()}
    source = f"import Beside\nimport Inside\nimport Remote\n{VERBOSE}"
    project = make_project({"lakefile.toml": LAKEFILE + requires, "Lib.lean": source, **inside})
    project.lake("build" if built else "update")
    project.commit()
    before = everything_in(beside.folder, project.folder / ".lake")

    project.leanloop("compress")

    assert project.on_wip("Lib.lean").endswith(SHORT)
    assert everything_in(beside.folder, project.folder / ".lake") == before
    assert bool(list(project.scratch.rglob("Remote.olean"))) != built


def test_mathlib_is_never_compiled_unasked(make_project):
    mathlib = make_project(dependency_files("Mathlib"), name="mathlib")
    requires = f'[[require]]\nname = "mathlib"\ngit = "{mathlib.folder}"\nrev = "main"\n'
    project = make_project(
        {"lakefile.toml": LAKEFILE + requires, "Lib.lean": f"import Mathlib\n{VERBOSE}"}
    )
    project.lake("update")
    project.commit()
    subprocess.run(["rm", "-rf", project.folder / ".lake"], check=True)
    (project.folder / ".lake").symlink_to("/on/another/node")

    assert "lake exe cache get" in project.leanloop("compress", expect=2).stderr
    project.write({"leanloop.toml": 'setup_command = "true"'})
    assert "does not compile them unasked" in project.leanloop("compress", expect=2).stderr
    assert not list(project.scratch.rglob("Mathlib.olean"))
    project.write({"leanloop.toml": 'setup_command = "lake build Mathlib"'})
    project.leanloop("compress")
    assert project.outcomes() == ["landed"]


def requiring(*dependencies):
    return "".join(
        f'[[require]]\nname = "{d.folder.name}"\ngit = "{d.folder}"\nrev = "main"\n'
        for d in dependencies
    )


def test_mathlibs_cache_finds_the_folders_that_it_expects(make_project, tmp_path):
    # The real program unpacks and prunes by these paths, relative to the project.
    unpack = (
        "set -e; cd .lake/packages; test -f proofwidgets/lakefile.toml; "
        "for name in batteries mathlib; do mkdir -p $name/.lake/build; "
        f"cp -R {tmp_path}/server/$name/.lake/build/* $name/.lake/build; done"
    )
    cache = f'def main : IO Unit := discard (IO.Process.run {{cmd := "sh", args := #["-c", "{unpack}"]}})'
    too_slow = f'#eval show IO Unit from do if ← System.FilePath.pathExists "{tmp_path}/server" then throw (.userError "compiled")\n'
    batteries = make_project(dependency_files("Batteries") | {"Batteries.lean": too_slow}, name="batteries")  # fmt: skip
    widgets = make_project(dependency_files("ProofWidgets"), name="proofwidgets")
    lakefile = (
        dependency_files("Mathlib")["lakefile.toml"]
        + '[[lean_exe]]\nname = "cache"\nroot = "Cache"\n'
    )
    mathlib = make_project({"lakefile.toml": lakefile + requiring(batteries, widgets), "Mathlib.lean": f"import Batteries\n{too_slow}", "Cache.lean": cache}, name="mathlib")  # fmt: skip
    mathlib.lake("update")
    mathlib.commit()
    project = make_project({"lakefile.toml": LAKEFILE + requiring(mathlib), "Lib.lean": f"import Mathlib\n{VERBOSE}"})  # fmt: skip
    project.lake("build")
    project.commit()
    packages = project.folder / ".lake" / "packages"
    packages.rename(tmp_path / "server")

    project.leanloop("compress")

    assert project.on_wip("Lib.lean").endswith(SHORT)
    assert not packages.exists()

    # What the user has built of Mathlib's own dependencies must not be unpacked over.
    shutil.copytree(tmp_path / "server", packages)
    shutil.rmtree(packages / "mathlib" / ".lake")
    before = everything_in(packages)

    project.leanloop("audit")

    assert everything_in(packages) == before


def test_native_code_of_a_dependency_is_not_built_in_place(make_project):
    beside = make_project(dependency_files("Beside"), name="beside")
    lakefile = (
        LAKEFILE.replace('["Lib"]', '["Lib", "run"]')
        + '[[lean_exe]]\nname = "run"\nroot = "Main"\n'
    )
    main = "import Beside\ndef main := IO.println Beside.one\n"
    project = make_project({"lakefile.toml": lakefile + requiring(beside), "Lib.lean": "import Beside\n", "Main.lean": main})  # fmt: skip
    project.lake("build", "Lib")
    project.commit()
    before = everything_in(project.folder / ".lake")

    project.leanloop("check", "--base", "HEAD")

    assert everything_in(project.folder / ".lake") == before


COUNT_PASSES = """
import sys
from lean_engine.build import watch
original = watch.marks_below
def counted(folders, skip):
    if folders:
        print("a pass over the dependencies", file=sys.stderr)
    return original(folders, skip)
watch.marks_below = counted
"""


def test_the_artifact_cache_changes_nothing(make_project, tmp_path):
    cached = "enableArtifactCache = true\n"
    files = dependency_files("Beside")
    beside = make_project(files | {"lakefile.toml": cached + files["lakefile.toml"]}, name="beside")
    source = f"import Beside\ndef untidy (unused : Nat) := 1\n{VERBOSE}"
    project = make_project({"lakefile.toml": cached + LAKEFILE + requiring(beside), "Lib.lean": source})  # fmt: skip
    shared = {"LAKE_ARTIFACT_CACHE": "true", "LAKE_CACHE_DIR": str(tmp_path / "shared")}
    options = {"env": os.environ | shared}
    subprocess.run(
        ["lake", "build"], cwd=project.folder, check=True, capture_output=True, **options
    )
    project.commit()
    users_cache = everything_in(tmp_path / "shared")

    # Each text is built twice, and measured afresh. From the cache, it would have no warnings.
    for _ in range(2):
        project.write({"Lib.lean": source + "def worse (unused : Nat) := 2\n"})
        output = project.leanloop("check", "--base", "HEAD", expect=1, **options).stdout
        assert output.count("Fix this new warning") == 1
        assert "worse" in output
        shutil.rmtree(next(project.scratch.glob("*/snapshots")))
    project.write({"Lib.lean": source})
    project.with_worker(f"{DROP_FIRST}; rm Lib.lean.bak; lake build", "--once", **options)
    log = project.after(COUNT_PASSES, "--once", **options).stderr

    assert project.outcomes() == ["landed", "landed"]
    assert project.on_wip("Lib.lean").endswith(SHORT)
    assert everything_in(tmp_path / "shared") == users_cache
    # One notes how they are at the start, and one is for the gates.
    assert log.count("a pass over the dependencies") == 2


def test_code_that_changes_a_dependency_as_it_is_built_does_not_land(make_project):
    beside = make_project(dependency_files("Beside"), name="beside")
    project = make_project({"lakefile.toml": LAKEFILE + requiring(beside), "Lib.lean": f"import Beside\n{VERBOSE}"})  # fmt: skip
    project.lake("build")
    project.commit()
    write = '#eval IO.FS.writeFile ".lake/packages/beside/Beside.lean" ""'

    edit = f"{DROP_FIRST}; rm Lib.lean.bak; echo '{write}' >> Lib.lean"
    project.write({".refactor-state/review_tasks.md": "- [ ] Tidy `swap`.\n"})

    done = project.with_worker(edit, loop="refactor", expect=2)

    assert "A dependency was modified" in done.stderr
    assert project.outcomes("refactor") == ["rejected"]
    assert "Beside.lean" in project.rows("refactor")[0]["gate_failure"]
