"""Edits at the head of a run of tactics. Each move proposes; none knows whether it is right."""

from lean_engine.passes.search.moves import (
    arms,
    branches,
    cases,
    deferring,
    deletion,
    haves,
    holes,
    inferred,
    patterns,
    restating,
    rewrites,
)
from lean_engine.passes.search.tail import Move

MOVES: list[Move] = [
    haves.unwrap_have,
    restating.use_hypothesis,
    haves.inline_have,
    haves.defer_have,
    deferring.defer_haves,
    haves.pass_have,
    haves.rewrite_have,
    haves.splice_have,
    rewrites.merge_rewrites,
    restating.merge_locations,
    rewrites.finish_rewrite,
    patterns.merge_intros,
    patterns.merge_patterns,
    patterns.merge_substs,
    patterns.intro_to_fun,
    holes.fill_holes,
    holes.fill_some_holes,
    holes.merge_refines,
    haves.drop_have_type,
    haves.bind_in_have,
    rewrites.shorten_calc,
]
BRANCH_MOVES: list[Move] = [
    deletion.drop_classical,
    branches.merge_branches,
    arms.drop_arms,
    arms.merge_arms,
    branches.share_proof,
    branches.hoist_step,
    cases.map_disjunction,
    cases.cases_to_pattern,
    cases.fold_into_pattern,
    cases.join_only_case,
]
"""These see all of a block, and are likely enough to be tried at any cost."""
TRIMS: list[Move] = [
    patterns.shorten_pattern,
    inferred.drop_types,
    inferred.drop_implicit_arguments,
    inferred.drop_arguments,
]
"""These need only save tokens. A proof that gets no shorter otherwise stays as it was."""
TERM_MOVES: list[Move] = [
    arms.drop_arms,
    arms.merge_arms,
    inferred.drop_types,
    inferred.drop_arguments,
]
"""These also work on the terms outside all blocks, which they get as if they were one step."""
