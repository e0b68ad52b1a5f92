"""The prove loop, on real Lean."""

import io
import json
import re
import signal
import subprocess
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.lean.test_refactor import python
from tests.mock_models import recorded, verdict

SUMS = "def total : List Nat → Nat\n  | [] => 0\n  | x :: xs => x + total xs\n"
# Nothing but the two lemmas says anything about `f`.
OPAQUE = """\
class Mystery where
  f : Nat → Nat
  step : ∀ n, f (n + 1) = f n + 2
  start : f 0 = 1
open Mystery
variable [Mystery]
"""
HARD = "theorem hard : f 2 = 5 := sorry\n"
PROOF = "by rw [step, step, start]"


def claims(project, command="status"):
    return {
        c["declaration"]: c
        for c in json.loads(project.leanloop(command, "--json").stdout)["claims"]
    }


def replacing(old, new):
    return python(f"import pathlib; p = pathlib.Path('Lib.lean'); p.write_text(p.read_text().replace({old!r}, {new!r}))")  # fmt: skip


def test_the_cascade_closes_refutes_and_leaves_the_rest(make_project):
    source = (
        "import Lib.Sums\n"
        "theorem by_evaluation : total [1, 2] = 3 := sorry\n"
        "theorem by_induction (xs ys : List Nat) : total (xs ++ ys) = total xs + total ys := by\n  sorry\n"
        "theorem in_parts (a b : Nat) : a ≤ a + b ∧ b ≤ b + a := by\n  constructor\n  · admit\n  · exact sorry\n"
        "@[simp] theorem wrong (xs : List Nat) : total xs = 0 := sorry\n"
        "theorem also_wrong.{u} {α : Type u} (xs : List α) : xs.reverse = xs := sorry\n"
        "theorem trusting : total [7] = 0 := wrong _\n"
        "theorem tempted (xs : List Nat) : total xs < 1 := sorry\n"
        "def data : Nat := sorry\n"
    )
    project = make_project({"Lib/Sums.lean": SUMS, "Lib.lean": source})

    done = project.leanloop("prove", expect=3)

    found = claims(project)
    assert {name: claim["status"] for name, claim in found.items()} == {
        **dict.fromkeys(["by_evaluation", "by_induction", "in_parts"], "closed"),
        **dict.fromkeys(["wrong", "also_wrong", "tempted"], "refuted"),
        "trusting": "conditional",
        "data": "open",
    }
    assert "refuted wrong" in found["trusting"]["dead"]
    assert "This statement is false" in done.stderr
    assert "data: open" in done.stdout
    assert "total [1, 2] = 3 := by rfl\n" in project.on_wip("Lib.lean")
    assert re.search(r"Stage induction: \d+ closes, 1 unique", project.leanloop("status").stdout)
    rows = project.rows("prove")
    project.leanloop("prove", expect=3)
    assert project.rows("prove") == rows

    project.commit({"Lib/Sums.lean": SUMS.replace("x + total xs", "0 * x + total xs")})
    assert claims(project, "audit")["wrong"]["status"] == "open"


def test_the_run_ends_when_no_sorry_is_left(make_project):
    library = "theorem via_library (a b : Nat) : Nat.gcd a b ∣ a := sorry\n"
    steps = [f"step_number_{n}" for n in range(4)]
    library += "namespace Some.Place\n" + "".join(f"def {s} (n : Nat) := 1 + n\n" for s in steps)
    library += "theorem unfolded (n : Nat) :\n" + "".join(f"    {s} n +\n" for s in steps)
    library += "    0 = 4 * n + 4 := sorry\nend Some.Place\n"
    rule = (
        '```toml\nid = "narrow"\nkind = "files"\nreason = "Small screens."\nmax_columns = 60\n```\n'
    )
    project = make_project({"Lib.lean": library, "principles.md": rule})

    assert "nothing is left" in project.leanloop("prove").stdout
    proved = project.on_wip("Lib.lean")
    assert max(map(len, proved.split("\n"))) <= 60
    assert "Place.step" not in proved
    assert project.rows("prove")[0]["sorry_after"] == 0


def test_a_broken_set_up_is_not_read_as_nothing_closes(make_project):
    lakefile = 'name = "lib"\ndefaultTargets = ["Lib"]\n[leanOptions]\ndebug.byAsSorry = true\n[[lean_lib]]\nname = "Lib"\n'
    project = make_project({"lakefile.toml": lakefile, "Lib.lean": "theorem t : True := sorry\n"})

    assert "a trivial goal does not close" in project.leanloop("prove", expect=2).stderr


def test_hints_are_checked_and_recall_counts_apart(make_project, models):
    config = '[[hints]]\nprovider = "openai"\nmodel = "retriever"\n[[hints]]\nprovider = "anthropic"\nmodel = "parrot"\n'
    project = make_project(
        {"Lib.lean": f"{OPAQUE}{HARD}theorem later : f 0 = 1 := start\n", "leanloop.toml": config}
    )
    models.script(
        hinter=[
            {"lemmas": ["Mystery.step", "start", "Mystery.made_up", "later", "x\n#eval 1"]},
            {"lemmas": ["hard"]},
        ]
    )

    project.leanloop("prove", env=models.environment)

    retriever, parrot = project.rows("prove")[1]["proof_attempts"][0]["hints"]
    assert (retriever["real"], retriever["invented"]) == (
        ["Mystery.step", "start"],
        ["Mystery.made_up", "later", "x\n#eval 1"],
    )
    assert (retriever["rescued"], parrot["rescued"], parrot["recalled"]) == (True, False, ["hard"])
    assert "⊢ Mystery.f 2 = 5" in models.requests["hinter"][0]
    assert recorded(project.rows("prove")) == models.billed
    statistics = json.loads(project.leanloop("status", "--json").stdout)["statistics"]["models"]
    assert statistics["retriever"]["rescues_without_recall"] == {
        "rate": 1,
        "low": 0.2065,
        "high": 1,
    }


def decomposition(claim):
    return f"theorem part : {claim} := sorry\ntheorem hard : f 2 = 5 := by\n  have := part\n  have := step 1\n  grind\n"


@pytest.mark.parametrize(
    ("new", "complaint"),
    [
        (HARD.replace("5", "f 2").replace("sorry", "rfl"), "[statements]"),
        ("", "[statements]"),
        (f"{HARD}-- Later.\n", "closes no `sorry`"),
        (HARD.replace("sorry", "by\n  rw [step]\n  sorry"), "another goal"),
        (HARD.replace("sorry", PROOF) + "theorem extra : f 9 = 0 := sorry\n", "has a new `sorry`"),
    ],
)
def test_what_does_not_count_as_proving(make_project, new, complaint):
    project = make_project(
        {
            "Lib.lean": f"{OPAQUE}theorem root : f 0 = 1 := start\n{HARD}",
            "leanloop.toml": 'roots = ["root"]',
        }
    )
    project.write({"Lib.lean": f"{OPAQUE}theorem root : f 0 = 1 := start\n{new}"})

    assert (
        complaint
        in project.leanloop("check", "--base", "main", "--objective", "prove", expect=1).stdout
    )


def test_a_decomposition_needs_a_models_consent_and_has_a_bounded_depth(
    make_project, models, tmp_path
):
    project = make_project({"Lib.lean": OPAQUE + HARD, "leanloop.toml": "max_depth = 1"})
    models.script(evaluator=[verdict(1)])
    judged = {"loop": "prove", "env": models.environment}
    split = replacing(HARD, decomposition("f 1 = 3"))
    deeper = replacing(
        "theorem part : f 1 = 3 := sorry",
        "theorem deep : f 1 = 3 := sorry\ntheorem part : f 1 = 3 := deep",
    )

    project.with_worker(split, "--once", **judged)
    project.with_worker(split, "--once", "--evaluator", "openai", **judged)
    assert claims(project)["hard"] | {"dead": 0} == {"declaration": "hard", "status": "conditional", "given": ["part"], "dead": 0, "refutation": None}  # fmt: skip
    project.with_worker(
        f"cat > {tmp_path}/prompt; {deeper}", "--once", "--evaluator", "openai", **judged
    )
    project.with_worker(replacing("sorry", "by rw [step, start]"), **judged)

    assert project.outcomes("prove") == ["rejected", "landed", "rejected", "landed"]
    assert "clearly easier than the target" in models.requests["evaluator"][0]
    assert "may not be split any further" in (tmp_path / "prompt").read_text()
    assert {claim["status"] for claim in claims(project).values()} == {"closed"}


def test_a_refuted_lemma_kills_its_decomposition_and_another_route_is_sought(make_project, models):
    project = make_project({"Lib.lean": OPAQUE + HARD, "leanloop.toml": "hints = []"})
    bad = "omit [Mystery] in\ntheorem part : ∀ n : Nat, n = 5 := sorry\ntheorem hard : f 2 = 5 := part _\n"
    edits = [(HARD, bad), (bad, HARD.replace("sorry", PROOF))]
    models.script(
        evaluator=[verdict(1)],
        editor=[{"edits": [{"file": "Lib.lean", "old": old, "new": new}]} for old, new in edits],
    )

    project.leanloop("prove", "--worker", "openai", "--cycles", "3", env=models.environment)
    assert "refuted part" in claims(project)["hard"]["dead"]
    project.leanloop("prove", "--worker", "openai", env=models.environment)

    assert "These have failed already" in models.requests["editor"][0]
    assert len(models.requests["editor"]) == 2
    assert project.on_wip("Lib.lean") == OPAQUE + HARD.replace("sorry", PROOF)


class Aristotle(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self):
        service, body = self.server, self.rfile.read(int(self.headers["Content-Length"] or 0))
        now = "2027-01-01T00:00:00Z"
        result = {"project_id": "p1", "created_at": now, "last_updated": now, "name": "n", "status": 2, "has_input": True, "has_files": True}  # fmt: skip
        if self.command == "POST":
            service.submissions.append(body)
        elif "/tasks" in self.path:
            service.polled.set()
            task = {"project_id": "p1", "agent_task_id": "t1", "status": service.status, "created_at": now, "last_updated_at": now, "file_name": None, "description": None, "output_summary": None}  # fmt: skip
            result = {"agent_tasks": [task], "pagination_key": None}
        data = json.dumps(result).encode()
        if self.path.endswith("/result"):
            with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w:gz") as tar:
                for name, text in {
                    "out/Lib.lean": service.answer,
                    "../escape.lean": "x",
                    "out/lakefile.toml": "x",
                }.items():
                    member = tarfile.TarInfo(name)
                    member.size = len(text.encode())
                    tar.addfile(member, io.BytesIO(text.encode()))
            data = archive.getvalue()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", len(data))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = answer


def test_an_aristotle_job_is_resumed_after_a_kill_and_its_partial_result_gated(
    make_project, models
):
    source = (
        f"{OPAQUE}theorem both : f 2 = 5 ∧ f 3 = 7 := by\n  constructor\n  · sorry\n  · sorry\n"
    )
    project = make_project({"Lib.lean": source})
    service = ThreadingHTTPServer(("127.0.0.1", 0), Aristotle)
    vars(service).update(
        submissions=[],
        polled=threading.Event(),
        status="IN_PROGRESS",
        answer=source.replace("sorry", PROOF[3:], 1),
    )
    threading.Thread(target=service.serve_forever, daemon=True).start()
    environment = models.environment | {
        "ARISTOTLE_API_KEY": "dummy-key",
        "ARISTOTLE_WEB_URL": f"http://127.0.0.1:{service.server_port}",
    }
    arguments = ["--worker", "aristotle", "--no-golf", "--once"]

    driver = subprocess.Popen(project.command("prove", *arguments), env=environment)
    assert service.polled.wait(60)
    driver.send_signal(signal.SIGKILL)
    driver.wait()
    service.status = "OUT_OF_BUDGET"
    project.leanloop("prove", *arguments, env=environment)
    service.shutdown()

    assert len(service.submissions) == 1
    assert project.outcomes("prove") == ["interrupted", "landed"]
    assert project.on_wip("Lib.lean") == service.answer
