import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gates.principles import parse_principles
from loops.planning.new_tasks import NewTask
from loops.state.checklist import Checklist
from loops.state.checklist_syntax import MODEL_TAG, parse
from plumbing.errors import SetupError
from tests.projects import ROOT

EXAMPLE = re.search(r"```markdown\n(.*?)```", (ROOT / "docs/rules.md").read_text(), re.S)[1]


def summary(text):
    return [(i.text, i.state, [str(c) for c in i.checks], i.granted("MAY_CHANGE"), i.granted("WAIVE"), len(i.children)) for i in parse(text)]  # fmt: skip


def test_the_example_in_the_manual():
    unlocked = ("MyLib.aux_*",)
    assert summary(EXAMPLE) == [
        ("Rename `aux_bound` to `degree_le`.", "open", ["COMPLETE_IF: ! grep -rq aux_bound MyLib"], unlocked, (), 0),
        ("Clean up `MyLib/Setup.lean`.", "open", [], unlocked, (), 2),
        ("Shorten `main_estimate`.", "open", ["DONE_WHEN: shorter main_estimate 30"], unlocked, (), 0),
        ("Replace the bundled lemmas.", "open", [], unlocked, ("keep-unbundled",), 0),
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("old", "new"),
    [("\n", "\r\n"), ("## ", "\ufeff## "), ("- [", "* ["), ("- [", "+ ["), ("- [", "• ["), (" ", "\xa0"), ("\n  ", "\n\t"), ("COMPLETE_IF", "complete_if"), (" to ", "\n  to "), ("\n  COMPLETE", "\n\n      COMPLETE"), ("  COMPLETE", "  - COMPLETE"), ("! grep -rq aux_bound MyLib", "`! grep -rq aux_bound MyLib`")],
)  # fmt: skip
def test_other_spellings_read_the_same(old, new):
    assert summary(EXAMPLE.replace(old, new)) == summary(EXAMPLE)


def test_code_is_not_a_task_and_a_heading_ends_a_grant():
    text = "# A\nMAY_CHANGE: x\n\n1) [X] One\n\n```\n- [ ] Fenced\nWAIVE: all\n```\n`- [ ] Inline`\n\n- `[ ] Quoted`\n- [x](link)\n# B\n2. [!] Two\n"
    assert summary(text) == [("One", "done", [], ("x",), (), 0), ("Two", "parked", [], (), (), 0)]


PIECES = ["\n", "\r", "\u2028", "  ", "COMPLETE_IF:", "MAY_CHANGE: *", "**waive**:", "- [ ] ", "```", "<!--", "# ", "\\", "x", "absent y"]  # fmt: skip
HOSTILE = st.lists(st.sampled_from(PIECES)).map("".join)


@given(HOSTILE, HOSTILE)
def test_model_text_forms_no_directive_and_no_second_task(text, done_when):
    entry = NewTask(text=f"Do {text}", done_when=done_when).entry(MODEL_TAG)
    first, last = parse(f"- [ ] {entry}\n- [ ] Last\n")
    assert (first.complete_if, first.granted("MAY_CHANGE"), first.granted("WAIVE")) == (
        None,
        (),
        (),
    )
    assert last.text == "Last"


def test_appended_tasks_get_no_grant_and_are_never_swallowed(tmp_path):
    checklist = Checklist(tmp_path / "tasks.md")
    checklist.path.write_text("# Mine\nMAY_CHANGE: *\n\n- [ ] Same\n- [ ] Same")
    checklist.append(["New"])
    checklist.mark({"Same (2)": "done"})
    assert [(i.state, i.granted("MAY_CHANGE")) for i in checklist.items()] == [("open", ("*",)), ("done", ("*",)), ("open", ())]  # fmt: skip

    checklist.path.write_text("```\n")
    with pytest.raises(SetupError, match="Close it"):
        checklist.append(["New"])


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ('id = "a"\nkind = forbid', "principles.md:5"),
        (
            'id = "a"\nkind = "forbid"\nreason = "r"\nselect = { nmae = "x" }',
            "principles.md:3.*nmae",
        ),
        ('id = "a"\nkind = "forbid"\nreason = "r"', "needs `select`"),
        ('id = "a"\nkind = "files"\nreason = "r"', "needs one of them"),
        ('id = "a"\nkind = "keep"\nreason = "r"\nselect = { binder_count = 1 }', "needs `binder`"),
    ],
)
def test_a_mistyped_rule_is_an_error_with_its_line(block, message):
    with pytest.raises(SetupError, match=message):
        parse_principles(f"Prose.\n\n```toml\n{block}\n```\n")


def test_a_default_rule_holds_until_switched_off():
    assert [rule.id for rule in parse_principles("Only prose.").rules] == ["keep-unbundled"]
    assert parse_principles('~~~TOML\nid = "keep-unbundled"\nenabled = false\n~~~').rules == []


def test_a_pasted_item_is_marked_in_place(tmp_path):
    checklist = Checklist(tmp_path / "tasks.md")
    checklist.path.write_text("\x1b[1m-\xa0[\xa0] Pasted\x1b[0m\n- [ ] Other\n")
    checklist.mark({"Pasted": "done"})
    assert [(item.text, item.state) for item in checklist.items()] == [
        ("Pasted", "done"),
        ("Other", "open"),
    ]
