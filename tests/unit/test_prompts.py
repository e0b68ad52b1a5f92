"""A project's own prompts, in leanloop-prompts/."""

import pytest

from loops.planning.task import Task
from plumbing.errors import SetupError
from prompts import OVERRIDES_FOLDER, render

VALUES = {"goal": "Shrink.", "roots": [], "principles": "", "recent": [], "tasks": [Task("Golf `a`")], "strategy": "", "attempts": [], "findings": [], "gate_command": None}  # fmt: skip


def override(project, name, text):
    (project / OVERRIDES_FOLDER).mkdir(exist_ok=True)
    (project / OVERRIDES_FOLDER / f"{name}.md.j2").write_text(text)


def test_an_override_replaces_the_prompt_and_gets_its_values(tmp_path):
    override(tmp_path, "worker", "\ufeffOurs. {{ goal }}\n# Task\n{{ tasks[0].text }}\n")
    assert render(tmp_path, "worker", **VALUES) == ("Ours. Shrink.", "\n# Task\nGolf `a`\n")


def test_an_override_of_an_included_part_leaves_the_rest(tmp_path):
    built_in, _ = render(tmp_path, "worker", **VALUES)
    override(tmp_path, "gates", "Our own rules.\n")

    instructions, task = render(tmp_path, "worker", **VALUES)

    assert "Our own rules." in instructions
    assert instructions.split("\n")[0] == built_in.split("\n")[0]
    assert "Golf `a`" in task


@pytest.mark.parametrize("text", ["{% if %}", "{{ no_such_value }}", "{% include 'missing' %}"])
def test_a_broken_override_is_named(tmp_path, text):
    override(tmp_path, "worker", text)
    with pytest.raises(SetupError, match=r"leanloop-prompts/worker\.md\.j2 is broken"):
        render(tmp_path, "worker", **VALUES)
