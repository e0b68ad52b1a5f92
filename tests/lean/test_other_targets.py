"""Tests and executables that `lake build` leaves out must still compile."""

from tests.projects import LAKEFILE, VERBOSE

OTHERS = """
[[lean_lib]]
name = "Tests"
srcDir = "test files"
globs = ["Tests.+"]

[[lean_exe]]
name = "tool"
root = "Main"
"""
LIB = "def one := 1\ntheorem helper : one = 1 := rfl\ntheorem goal : True := trivial\n"
FILES = {
    "lakefile.toml": LAKEFILE + OTHERS,
    "leanloop.toml": 'roots = ["goal"]',
    "Lib.lean": LIB,
    "test files/Tests/Common.lean": "import Lib\n",
    "test files/Tests/Uses.lean": "import Tests.Common\nexample : one = 1 := helper\n",
    "test files/Tests/Broken.lean": "import Lib\nexample : False := helper\n",
    "test files/Tests/Apart.lean": "example : True := trivial\n",
    # It could be neither linked nor run.
    "Main.lean": 'import Lib\n@[extern "absent"] opaque absent : IO Unit\ndef main := do absent; IO.println one\n',
}


def test_modules_of_other_targets_must_still_compile(make_project):
    project = make_project(FILES)

    project.write({"Lib.lean": LIB.replace(":= trivial", ":= .intro")})
    log = project.leanloop("check", "--base", "HEAD").stderr
    assert 'must still compile" modules="Main, Tests.Common, Tests.Uses"' in log
    assert 'are not checked" modules=Tests.Broken' in log

    project.write({"Lib.lean": "theorem goal : True := trivial\n"})
    findings = project.leanloop("check", "--base", "HEAD", expect=1).stdout
    assert "[compile] test files/Tests/Uses.lean:2" in findings
    assert "[compile] Main.lean:3 main: Another target no longer compiles" in findings
    assert "Broken" not in findings
    assert not [
        path for path in project.scratch.rglob("*") if path.name in ("tool", "Main.c.o.export")
    ]

    project.git("checkout", "Lib.lean")
    uses = "test files/Tests/Uses.lean"
    project.write({uses: FILES[uses].replace("Tests.Common", "Lib")})
    assert f"[scope] {uses}" in project.leanloop("check", "--base", "HEAD", expect=1).stdout

    project.git("checkout", ".")
    project.commit({"leanloop.toml": 'roots = ["goal"]\ntargets = ["Lib"]'})
    project.write({"Lib.lean": "theorem goal : True := trivial\n"})
    assert "must still compile" not in project.leanloop("check", "--base", "HEAD").stderr


def test_a_loop_lands_nothing_that_breaks_the_test_driver(make_project):
    lakefile = "import Lake\nopen Lake DSL\npackage lib\n@[default_target] lean_lib Lib\n@[test_driver] lean_lib Tests\n"
    guard = "import Lib\n/-- info: 'pure_logic' does not depend on any axioms -/\n#guard_msgs in #print axioms pure_logic\n"
    source = "theorem pure_logic (p : Prop) (h : p) : p := by\n  have same := h\n  exact same\n"
    project = make_project(
        {"lakefile.toml": None, "lakefile.lean": lakefile, "Lib.lean": source, "Tests.lean": guard}
    )
    classical = "theorem pure_logic (p : Prop) (h : p) : p := Classical.byContradiction (· h)"

    done = project.with_worker(f"echo '{classical}' > Lib.lean", "--once")

    assert done.stderr.index("must still compile") < done.stderr.index("Cycle 1")
    assert project.outcomes() == ["rejected"]
    assert "[compile] Tests.lean:3" in project.rows()[0]["gate_failure"]


def test_a_dependency_of_the_tests_alone_is_not_built_in_place(make_project):
    kit = make_project(
        {"lakefile.toml": LAKEFILE.replace("lib", "kit", 1).replace("Lib", "Kit"), "Kit.lean": ""},
        name="kit",
    )
    extra = '[[lean_lib]]\nname = "Heavy"\n[[lean_lib]]\nname = "Light"\n[[require]]\nname = "kit"\npath = "../kit"\n'
    project = make_project({
        "lakefile.toml": LAKEFILE + extra,
        "Lib.lean": VERBOSE,
        "Heavy.lean": "import Lib\nimport Kit\n",
        "Light.lean": "import Lib\n",
    })  # fmt: skip
    project.lake("build")
    project.commit()

    log = project.leanloop("check", "--base", "HEAD").stderr

    assert 'must still compile" modules=Light' in log
    assert 'in your checkout" modules=Heavy' in log
    assert not list(kit.folder.rglob("Kit.olean"))
