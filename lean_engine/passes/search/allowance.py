"""Spends a module's allowance of heartbeats where it saves the most lines."""

import contextlib
from collections.abc import Mapping

from lean_engine.passes.search.module_search import ModuleSearch, whole_text
from lean_engine.passes.search.proof_search import Version
from lean_engine.probe.session import Session

# A proof measures slightly differently alone than in its file.
USABLE_SHARE = 0.95
UNCHANGED = Version(text="", lines_saved=0, extra_heartbeats=0)

Versions = Mapping[int, list[Version]]


def _greedy(versions: Versions, allowance: float) -> dict[int, Version]:
    """Again and again, the upgrade that saves the most lines for its heartbeats."""
    chosen: dict[int, Version] = {}
    while True:
        upgrades = [
            (extra / gain, index, extra, position)
            for index, options in versions.items()
            for position, version in enumerate(options)
            if (gain := version.lines_saved - chosen.get(index, UNCHANGED).lines_saved) > 0
            and (extra := version.extra_heartbeats - chosen.get(index, UNCHANGED).extra_heartbeats)
            <= allowance
        ]
        if not upgrades:
            return chosen
        _, index, extra, position = min(upgrades)
        chosen[index] = versions[index][position]
        allowance -= extra


def _remeasured(
    search: ModuleSearch, versions: Versions, chosen: Mapping[int, Version]
) -> Versions:
    """Lean derives equation lemmas on first use. In the search, an earlier trial paid for that."""
    measured = {}
    with contextlib.closing(search.start_probe()) as probe:
        session = Session(probe, search.source, search.setup)
        for index, command in enumerate(search.module.commands[: max(chosen) + 1]):
            text = chosen[index].text if index in chosen else whole_text(search.module, command)
            result = session.elaborate(text, outline=False)
            session.move_past(result)
            measured[text] = result.heartbeats - command.heartbeats
    return {
        index: [
            v.model_copy(update={"extra_heartbeats": measured.get(v.text, v.extra_heartbeats)})
            for v in options
        ]
        for index, options in versions.items()
    }


def choose(search: ModuleSearch, versions: Versions, allowance: int) -> dict[int, Version]:
    """A close call is measured again, which is far cheaper than a rejection by the gates."""
    usable = allowance * USABLE_SHARE
    chosen = _greedy(versions, usable)
    if sum(version.extra_heartbeats for version in chosen.values()) > usable / 2:
        return _greedy(_remeasured(search, versions, chosen), usable)
    return chosen
