"""Attributes whose effect is known to be limited. Any other attribute may affect any proof."""

from lean_engine.snapshot.module import Constant, Effect

# Lean applies these itself, and a declaration's traits show the result.
SHOWN_BY_TRAITS = {"defeq", "backward_defeq", "expose", "no_expose"}
# These tell the compiler or the unifier how to treat a definition, and go when it goes.
REDUCIBILITY = {
    "reducible",
    "semireducible",
    "irreducible",
    "instance_reducible",
    "implicit_reducible",
}
HINTS = REDUCIBILITY | {
    *("inline", "always_inline", "macro_inline", "inline_if_reduce", "noinline", "specialize"),
    "nospecialize",
}
# On a definition or a type, these act only where it is named.
ABOUT_THEIR_TARGET = HINTS | {
    *("simp", "grind", "ext", "simps", "implemented_by", "extern", "match_pattern", "pp_nodot"),
    *("class", "never_extract", "unbox", "pp_using_anonymous_constructor", "method_specs"),
}
# These act only where their target is named, even if it is a theorem.
ABOUT_ITS_NAME = {"deprecated", "inherit_doc", "elab_as_elim", "elab_without_expected_type"}
INITIALIZERS = ("init", "builtin_init")


def acts_only_where_named(effect: Effect, target: Constant) -> bool:
    is_about_it = effect.name in ABOUT_THEIR_TARGET and not target.is_proof
    return is_about_it or effect.name in ABOUT_ITS_NAME


def is_shown_by_traits(effect: Effect, target: Constant | None) -> bool:
    """Whether comparing the target's traits is enough to notice a change to this attribute.

    Traits are read at the end of the target's own module, so they miss what a later one applies.
    """
    is_at_home = (
        target is not None and target.module == effect.module and effect.words == effect.name
    )
    return effect.name in SHOWN_BY_TRAITS or (effect.name in REDUCIBILITY and is_at_home)
