"""The program behind `scripts/soak`."""

import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.invariants import assert_consistent, assert_nothing_runs_in
from tests.projects import Repository

FACTS = 400
LONGEST_LIFE_SECONDS = 4


def soak(folder, kills, seed):
    facts = "".join(f"example : {number} = {number} := rfl\n" for number in range(FACTS))
    project = Repository.create(folder, {"Lib.lean": facts})
    project.write({".compress-state/compress_tasks.md": "- [ ] Go on\n"})
    script = "sed -i.bak 1d Lib.lean"
    command = project.command(
        "compress", "--worker", "command", "--worker-command", script, "--no-golf"
    )
    chance, landed = random.Random(seed), set()
    project.with_worker(script, "--once")
    for _ in range(kills):
        driver = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        time.sleep(chance.uniform(0.3, LONGEST_LIFE_SECONDS))
        assert driver.poll() is None, driver.stderr.read()
        driver.kill()
        driver.wait()
        assert_nothing_runs_in(project.scratch)
        assert landed <= (landed := set(project.commits_on_wip()))
    project.with_worker(script, "--once")
    assert_consistent(project)
    outcomes = Counter(project.outcomes())
    assert set(outcomes) <= {"landed", "interrupted"}, outcomes
    print(f"{kills} kills survived: {dict(outcomes)}")


if __name__ == "__main__":
    kills, seed = map(int, [*sys.argv[1:], *["100", "0"][len(sys.argv) - 1 :]])
    with tempfile.TemporaryDirectory() as name:
        soak(Path(name), kills, seed)
