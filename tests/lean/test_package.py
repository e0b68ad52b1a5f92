import subprocess
import sys
import zipfile

from tests.projects import ROOT


def test_the_demo_runs_from_the_wheel_alone(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=ROOT,
        check=True,
    )
    installed = tmp_path / "installed"
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(installed)
    assert (installed / "state_schemas" / "history.schema.json").exists()
    assert (installed / "prompts" / "worker.md.j2").exists()

    # `-m` puts the working folder first on the path, before the checkout.
    command = [sys.executable, "-m", "loops", "demo", tmp_path / "demo"]
    done = subprocess.run(command, cwd=installed, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    assert "Normalized lines: 168 ->" in done.stdout
    assert "diff main...wip/main" in done.stdout
    assert (tmp_path / "demo" / ".compress-state" / "history.jsonl").exists()
