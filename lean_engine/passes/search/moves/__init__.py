"""Edits at the head of a run of tactics. Each move proposes; none knows whether it is right."""

from lean_engine.passes.search.moves import branches, deletion, haves, holes, patterns, rewrites
from lean_engine.passes.search.tail import Move

MOVES: list[Move] = [
    haves.unwrap_have,
    haves.inline_have,
    haves.defer_have,
    haves.pass_have,
    haves.rewrite_have,
    haves.splice_have,
    rewrites.merge_rewrites,
    rewrites.finish_rewrite,
    patterns.merge_intros,
    patterns.merge_patterns,
    patterns.intro_to_fun,
    holes.fill_holes,
    holes.fill_some_holes,
    holes.merge_refines,
    haves.drop_have_type,
    haves.bind_in_have,
    rewrites.shorten_calc,
    deletion.drop_classical,
]
BRANCH_MOVES: list[Move] = [branches.merge_branches, branches.share_proof, branches.hoist_step]
"""These save enough to be tried on blocks of any length."""
