"""The state and the wip branch of an earlier release resume in every loop."""

from loops.state.checklist_syntax import AUDIT_TAG
from tests.mock_models import verdict
from tests.projects import project_with_old_state


def test_held_and_interrupted_edits_get_their_verdicts_without_new_work(tmp_path, models):
    project = project_with_old_state(tmp_path)
    old_tip = project.git("rev-parse", "wip/main")
    models.script(evaluator=[verdict(2)])
    worker = f"touch {tmp_path}/worked"

    for loop in ("compress", "refactor", "prove"):
        history = project.state(loop) / "history.jsonl"
        old_history, held = history.read_text(), project.rows(loop)[-1]["cycle"]
        old_tasks = project.tasks(loop)

        done = project.with_worker(worker, "--cycles", "2", "--jobs", "2", "--evaluator", "openai", loop=loop, env=models.environment)  # fmt: skip

        assert "level=warning" not in done.stderr
        assert history.read_text().startswith(old_history)
        new_rows = [(row["outcome"], row["resumes"]) for row in project.rows(loop)[held:]]
        assert new_rows == [("interrupted", None), ("landed", held), ("landed", held + 1)]
        finished = {text: "done" for text in old_tasks if "_held`" in text or "_cut`" in text}
        assert len(finished) == 2
        assert project.tasks(loop) == old_tasks | finished

    assert not (tmp_path / "worked").exists()
    assert len(models.requests["evaluator"]) == 6
    assert project.git("rev-list", "--count", f"{old_tip}..wip/main") == "6"
    assert project.git("merge-base", old_tip, "wip/main") == old_tip
    sources = project.on_wip("Lib/A.lean") + project.on_wip("Lib/B.lean")
    assert (sources.count("_spare"), sources.count("sorry")) == (1, 1)
    assert "candidates" not in project.git("for-each-ref")


def test_a_run_without_an_agent_retires_only_the_old_tasks_that_it_looked_for(tmp_path):
    project = project_with_old_state(tmp_path)
    gone = ["Search for shorter proofs in `Gone.lean`", "Shorten `Gone.lean`"]
    with (project.state() / "compress_tasks.md").open("a") as checklist:
        checklist.writelines(f"- [ ] {text} {AUDIT_TAG}\n" for text in gone)

    project.leanloop("compress")
    rows = project.rows()
    project.leanloop("compress")

    assert [project.tasks()[text] for text in gone] == ["done", "open"]
    assert project.rows() == rows
