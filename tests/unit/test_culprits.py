"""The culprit search against made-up gates, whose culprits are known."""

import math
import random
from dataclasses import dataclass, field

import pytest

from loops.workers.culprits import CulpritSearch, Fault

SEEDS = range(60)


@dataclass
class Defect:
    """It shows if all of one of its `causes` are in a trial, and none of its `cures`."""

    causes: list[set]
    scope: set
    suspicion: dict = field(default_factory=dict)
    cures: set = field(default_factory=set)
    hides_the_rest: bool = False

    def shows_in(self, trial):
        return any(cause <= trial for cause in self.causes) and not self.cures & trial


def gates_of(defects):
    def gates(trial):
        faults = []
        for number, defect in enumerate(defects):
            if defect.shows_in(trial):
                faults.append(Fault(number, "", frozenset(defect.scope), defect.suspicion))
                if defect.hides_the_rest:
                    break
        return faults

    return gates


def search(size, gates, needs=None, most_trials=2000):
    needs, trials = needs or {}, []
    found = CulpritSearch(range(size), needs)
    while not found.is_over and len(trials) < most_trials:
        assert all(set(needs.get(edit, ())) <= found.trial for edit in found.trial)
        trials.append(found.trial)
        found.record(gates(found.trial))
    assert found.is_over or most_trials < 2000
    return found, len(trials)


def tangle(rng):
    """Clashes, shared and hidden faults, wrong evidence, and needs both known and unknown."""
    size = rng.randint(2, 60)
    edits, defects, needs = range(size), [], {}
    for _ in range(rng.randint(1, 6)):
        causes = [set(rng.sample(edits, rng.choice([1, 1, 2]))) for _ in range(rng.choice([1, 1, 3]))]  # fmt: skip
        scope = set(rng.sample(edits, rng.randint(0, size))).union(*causes)
        suspicion = {edit: rng.randint(1, 4) for edit in rng.sample(edits, rng.randint(0, size // 2))}  # fmt: skip
        defects.append(Defect(causes, scope, suspicion, hides_the_rest=rng.random() < 0.5))
    for _ in range(rng.randint(0, 6)):
        edit, needed = sorted(rng.sample(edits, 2))
        defects.append(Defect([{edit}], set(edits), cures={needed}, hides_the_rest=True))
        if rng.random() < 0.5:
            needs.setdefault(edit, []).append(needed)
    rng.shuffle(defects)
    return size, gates_of(defects), needs


@pytest.mark.parametrize("first_seed", range(0, 600, 200))
def test_what_lands_passes_and_nothing_that_is_left_out_could_be_added(first_seed):
    for seed in range(first_seed, first_seed + 200):
        size, gates, needs = tangle(random.Random(seed))

        found, _ = search(size, gates, needs)

        assert not gates(found.passed) and not found.undecided and not found.outside_fault, seed
        for edit in set(range(size)) - found.passed:
            assert gates(found.passed | {edit}), seed
            assert edit in found.culprits or not found.passed.issuperset(needs[edit]), seed


def test_a_search_that_is_stopped_early_accuses_no_innocent_edit():
    for seed in range(200):
        rng = random.Random(seed)
        size, gates, needs = tangle(rng)

        found, _ = search(size, gates, needs, most_trials=rng.randint(1, 20))
        found.stop()

        assert not gates(found.trial), seed
        assert all(gates(found.passed | {edit}) for edit in found.culprits), seed


def test_a_batch_that_passes_takes_one_trial():
    found, trials = search(50, gates_of([]))
    assert (len(found.passed), trials) == (50, 1)


@pytest.mark.parametrize("size", [1, 2, 16, 200, 3000])
@pytest.mark.parametrize("is_misled", [False, True])
def test_one_culprit_takes_logarithmically_many_trials(size, is_misled):
    for culprit in {0, size // 3, size // 2, size - 1}:
        wrong = {edit: edit % 5 for edit in range(0, size, 7) if edit != culprit and is_misled}

        found, trials = search(size, gates_of([Defect([{culprit}], set(range(size)), wrong)]))

        assert set(found.culprits) == {culprit} and len(found.passed) == size - 1
        assert trials <= math.ceil(math.log2(size)) + 4 + 2 * is_misled


@pytest.mark.parametrize(("hides", "order"), [(False, 1), (True, 1), (True, -1)])
def test_a_clash_and_a_guard_with_false_leads_fit_in_eighteen_trials(hides, order):
    for seed in SEEDS:
        one, other, guarded, *innocent = random.Random(seed).sample(range(200), 20)
        clash = Defect([{one, other}], set(range(200)), {one: 1, other: 1}, hides_the_rest=hides)
        guard = Defect([{guarded}], set(range(200)), {e: e % 4 for e in innocent}, hides_the_rest=hides)  # fmt: skip

        found, trials = search(200, gates_of([clash, guard][::order]))

        assert len(found.passed) == 198 and set(found.culprits) - {one, other} == {guarded}
        assert trials <= 18


def test_evidence_that_names_another_innocent_each_time_does_not_slow_the_search_much():
    for culprit in range(0, 1000, 91):

        def gates(trial, culprit=culprit):
            scapegoat = max(trial - {culprit}, default=culprit)
            return [Fault("guard", "", frozenset(range(1000)), {scapegoat: 1})] * (culprit in trial)

        found, trials = search(1000, gates)

        assert set(found.culprits) == {culprit} and trials <= 45


def test_independent_faults_share_their_trials():
    for seed in SEEDS:
        rng = random.Random(seed)
        scopes = [range(start, start + 32) for start in range(0, 320, 32)]
        culprits = [rng.choice(scope) for scope in scopes]

        found, trials = search(320, gates_of([Defect([{c}], set(s)) for c, s in zip(culprits, scopes, strict=True)]))  # fmt: skip

        assert set(found.culprits) == set(culprits)
        assert trials <= 25  # One after the other, they would take over 50.


def test_forty_named_culprits_take_about_a_trial_each():
    culprits = range(0, 200, 5)

    found, trials = search(200, gates_of([Defect([{c}], set(range(200)), {c: 1}) for c in culprits]))  # fmt: skip

    assert set(found.culprits) == set(culprits) and len(found.passed) == 160
    assert trials <= 45


def test_edits_that_only_pass_together_both_land():
    everything = set(range(40))

    def gates(trial):
        keys = ["apart"] * ((3 in trial) != (30 in trial)) + ["bad"] * (17 in trial)
        return [Fault(key, "", frozenset(everything)) for key in keys]

    assert search(40, gates)[0].passed == everything - {17}


@pytest.mark.parametrize("times", [1, 2, 3])
def test_a_failure_that_goes_away_costs_no_edit(times):
    accidents = [[Fault("accident", "", frozenset(range(20)), {7: 1})]] * times

    found, _ = search(20, lambda trial: accidents.pop() if accidents else [])

    assert len(found.passed) == 20 and not found.culprits


def test_a_fault_that_no_edit_causes_ends_the_search_and_accuses_none():
    found, trials = search(200, lambda trial: [Fault("disk", "full", frozenset(range(200)))])

    assert found.outside_fault.reason == "full"
    assert not found.culprits and len(found.undecided) == 200 and trials <= 10


@pytest.mark.parametrize(("excess", "dropped", "most_trials"), [(1, 1, 2), (3000, 38, 12)])
def test_a_sum_that_is_too_large_loses_its_dearest_edits(excess, dropped, most_trials):
    costs = {edit: edit for edit in range(100)}

    def gates(trial):
        is_over = sum(trial) > sum(costs) - excess
        return [Fault("sum", "", frozenset(costs), costs, is_cumulative=True)] * is_over

    found, trials = search(100, gates)

    assert found.passed == set(range(100 - dropped)) and trials <= most_trials
