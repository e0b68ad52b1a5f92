"""The manual's commands, settings and links."""

import re
import shlex
import tomllib

import typer.main

from loops.cli.app import app
from state_schemas.config import Config
from tests.projects import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    return [
        (page.name, block)
        for page in PAGES
        for block in re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)
    ]


def test_every_command_in_the_manual_parses():
    lines = [
        line.strip().removeprefix("- run: ")
        for _, block in blocks("(?:sh|yaml)")
        for line in block.splitlines()
    ]
    commands = [
        shlex.split(line, comments=True)[1:] for line in lines if line.startswith("leanloop ")
    ]
    assert len(commands) > 10
    for words in commands:
        command = typer.main.get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        command.make_context("leanloop", words)


def test_every_configuration_in_the_manual_loads_and_every_key_is_described():
    examples = [block for page, block in blocks("toml") if page != "rules.md"]
    assert len(examples) > 3
    for block in examples:
        assert Config.parse(block, {}).model_fields_set == set(tomllib.loads(block))
    described = (ROOT / "docs" / "configuration.md").read_text().replace("-", "_")
    assert [
        key for key in Config.model_fields if not re.search(rf"`(__|\[+)?{key}\b", described)
    ] == []


def anchors(page):
    """As GitHub makes them from headings."""
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.S)
    headings = re.findall(r"^#+ (.+)", prose, re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def test_links_in_the_manual_lead_somewhere():
    links = [
        (page, link)
        for page in PAGES
        for link in re.findall(r"\]\((?!http)([^)]+)", page.read_text())
    ]
    assert links
    assert [(page.name, link) for page, link in links if not leads_somewhere(page, link)] == []
