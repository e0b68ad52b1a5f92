import json
import subprocess

from tests.lean.test_compress import SHORT
from tests.projects import LAKEFILE

LAKEFILE_WITH_ARGUMENTS = """import Lake
open Lake DSL
package lib where
  weakLeanArgs := #["--load-dynlib={library}", "-D", "maxRecDepth=" ++ toString (4 * 2000)]
@[default_target] lean_lib Lib where
  moreLeanArgs := #["--tstack=2000000", "-DautoImplicit=false"]
lean_lib Tools where
  precompileModules := true
"""


def test_the_probe_gets_the_arguments_that_lake_gives_to_lean(make_project, tmp_path):
    library = tmp_path / "libmarker.so"
    (tmp_path / "marker.c").write_text(
        '#include <stdlib.h>\n__attribute__((constructor)) void mark(void) { setenv("LOADED", "", 1); }'
    )
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, tmp_path / "marker.c"], check=True)
    source = (
        "import Tools\n"
        '#eval show IO Unit from do if (← IO.getEnv "LOADED").isNone then throw (.userError "no library")\n'
        "def depth : Nat → Nat\n  | 0 => 0\n  | n + 1 => depth n + 1\n"
        "#guard depth 900000 == 900000 + Tools.zero\n"
        "theorem long : (List.range 400).length = 400 := by decide\n"
    )
    project = make_project({
        "lakefile.toml": None,
        "lakefile.lean": LAKEFILE_WITH_ARGUMENTS.format(library=library),
        "Tools.lean": "def Tools.zero := 0\n",
        "Lib.lean": "",
    })  # fmt: skip
    project.write({"Lib.lean": source})

    project.leanloop("check", "--base", "HEAD")


def test_files_that_no_target_builds_are_named_with_their_sorries(make_project):
    project = make_project({
        "lakefile.toml": LAKEFILE + '[[lean_lib]]\nname = "Challenge"\n',
        "Lib.lean": "import Lib.Done\n",
        "Lib/Done.lean": SHORT,
        "Lib/Forgotten.lean": "theorem forgotten : 1 = 2 := sorry\n",
        "Challenge.lean": "theorem posed : 1 = 1 := sorry\n",
    })  # fmt: skip
    line = "Lib/Forgotten.lean: no target builds it; sorry in `forgotten` (line 1)"

    doctor, audit = project.leanloop("doctor").stdout, project.leanloop("audit").stdout
    report = json.loads(project.leanloop("audit", "--json").stdout)
    prove = project.leanloop("prove", expect=3)

    assert line in doctor
    assert "Done" not in doctor
    assert "ok   self-test" in doctor
    assert line in audit
    assert "Sorries: 2, with 2 in files that are not built" in audit
    assert report["unbuilt_files"][1] == {
        "file": "Challenge.lean",
        "target": "Challenge",
        "sorries": [{"line": 1, "declaration": "posed"}],
    }
    assert line in prove.stdout
    assert "`posed`" in prove.stderr
