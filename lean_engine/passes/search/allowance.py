"""A module may only get so much slower. This spends that allowance where it saves most lines."""

from collections.abc import Mapping

from lean_engine.passes.change_sets import ChangeSet, replacing
from lean_engine.passes.interface import Proposal, Resources
from lean_engine.passes.search.module_search import ModuleSearch, Versions
from lean_engine.passes.search.proof_search import Version
from lean_engine.passes.walk import whole_text
from lean_engine.probe.process import ProbeFailed
from lean_engine.snapshot.module import Module

# A proof measures slightly differently alone than in its file.
USABLE_SHARE = 0.95
UNCHANGED = Version(text="", lines_saved=0, extra_heartbeats=0)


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
    with search.lean.session() as session:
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


def _choose(search: ModuleSearch, versions: Versions, usable: int) -> dict[int, Version]:
    """A close call is measured again, which is far cheaper than a rejection by the gates."""
    chosen = _greedy(versions, usable)
    if sum(version.extra_heartbeats for version in chosen.values()) > usable / 2:
        return _greedy(_remeasured(search, versions, chosen), usable)
    return chosen


def allowance_left(module: Module, resources: Resources) -> int:
    """How many heartbeats the module may gain on top of what the earlier passes cost."""
    spent = sum(each.extra_heartbeats for each in resources.earlier if module.path in each.paths)
    return max(0, int(resources.allowances[module.name] * USABLE_SHARE) - spent)


def proposal_within_allowance(move: str, search: ModuleSearch, resources: Resources) -> Proposal:
    """Runs the search, and proposes at most one version of each proof."""
    module = search.module

    def change_set(index: int, version: Version) -> ChangeSet:
        return ChangeSet(
            move,
            (replacing(module, index, version.text),),
            extra_heartbeats=version.extra_heartbeats,
            smaller_moves=version.lines_by_move,
        )

    found, gaps = search()
    allowed = {
        index: [v for v in versions if not resources.is_banned(change_set(index, v))]
        for index, versions in found.items()
    }
    try:
        chosen = _choose(search, allowed, allowance_left(module, resources))
    except ProbeFailed as failure:
        gaps.add_failure(failure, module)
        chosen = {}
    return Proposal([change_set(index, version) for index, version in chosen.items()], gaps)
