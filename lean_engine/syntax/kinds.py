"""Lean's names for the kinds of syntax that leanloop reads."""

_TACTIC, _TERM = "Lean.Parser.Tactic.", "Lean.Parser.Term."

BLOCK = _TACTIC + "tacticSeq1Indented"
BLOCK_IN_BRACES = _TACTIC + "tacticSeqBracketed"
BULLET = "Lean.cdot"
THEN_ON_ALL_GOALS = _TACTIC + "tactic_<;>_"
CASE = _TACTIC + "case"
ALTERNATIVES = _TACTIC + "inductionAlts"
ALTERNATIVE = _TACTIC + "inductionAlt"
TARGET = _TACTIC + "elimTarget"
LOCATION = _TACTIC + "location"
LOCATED = _TACTIC + "locationHyp"
TUPLE_PATTERN = _TACTIC + "rcasesPat.tuple"
CHOICE_PATTERN = _TACTIC + "rcasesPatMed"
NAME_PATTERN = _TACTIC + "rcasesPat.one"
CALC_STEPS = "Lean.calcSteps"
GRIND_ITEM = _TACTIC + "grindLemma"
LIST_ITEMS = (_TACTIC + "simpLemma", _TACTIC + "rwRule", GRIND_ITEM)
LISTS = (_TACTIC + "rwRuleSeq", _TACTIC + "simpArgs")

APPLICATION = _TERM + "app"
ARROW = _TERM + "arrow"
ASCRIPTION = _TERM + "typeAscription"
BY = _TERM + "byTactic"
BY_AFTER_SHOW = _TERM + "byTactic'"
DEPENDENT_ARROW = _TERM + "depArrow"
DOT_NAME = _TERM + "dotIdent"
EXPLICIT = _TERM + "explicit"
EXPLICIT_BINDER = _TERM + "explicitBinder"
FIELDS = _TERM + "structInstFields"
FORALL = _TERM + "forall"
FROM = _TERM + "fromTerm"
FUN = _TERM + "fun"
FUN_BODY = _TERM + "basicFun"
HOLE = _TERM + "hole"
LITERALS = ("num", "scientific", "str", "char", "term[_]")
NEW_GOAL = _TERM + "syntheticHole"
NUMBER = "num"
PARENTHESES = _TERM + "paren"
PIPE = _TERM + "pipeProj"
PROJECTION = _TERM + "proj"
SHOW = _TERM + "show"
SUBSTITUTION = _TERM + "subst"
TERM_HAVE = _TERM + "have"
TUPLE = _TERM + "anonymousCtor"
TYPE = _TERM + "typeSpec"

DECLARATION = _TERM + "letDecl"
DECLARATION_BY_CASES = _TERM + "letEqnsDecl"
NAMED_DECLARATION = _TERM + "letIdDecl"
PATTERN_DECLARATION = _TERM + "letPatDecl"
SIGNATURE = "Lean.Parser.Command.declSig"
SIGNATURES = (SIGNATURE, "Lean.Parser.Command.optDeclSig")
VALUE = "Lean.Parser.Command.declValSimple"
VALUES = (VALUE, "Lean.Parser.Command.declValEqns", "Lean.Parser.Command.whereStructInst")
COMMAND_IN = "Lean.Parser.Command.in"
DECLARED_NAME = "Lean.Parser.Command.declId"
BRACKETED_BINDERS = (EXPLICIT_BINDER, _TERM + "implicitBinder", _TERM + "strictImplicitBinder")

ALTERNATIVE_PATTERN = _TACTIC + "inductionAltLHS"
APPLIED_TO = "term_<|_"
ATTRIBUTES = _TERM + "attributes"
MATCH_ALTERNATIVE = _TERM + "matchAlt"
MATCH_ALTERNATIVES = _TERM + "matchAlts"
NAMED_ARGUMENT = _TERM + "namedArgument"
PLACEHOLDER = _TERM + "cdot"

ATTRIBUTE_COMMAND = "Lean.Parser.Command.attribute"
DOCSTRING = "Lean.Parser.Command.docComment"
EQUATIONS = "Lean.Parser.Command.declValEqns"
MODIFIERS = "Lean.Parser.Command.declModifiers"
OPTIONAL_SIGNATURE = "Lean.Parser.Command.optDeclSig"
WHERE_FIELDS = "Lean.Parser.Command.whereStructInst"

CASE_LABEL = _TACTIC + "caseArg"
COLLECTION = "term{_}"
FIELD = _TERM + "structInstField"
FIELD_NAME = _TERM + "structInstLVal"
MAY_NOT_RUN = (_TERM + "binderTactic", THEN_ON_ALL_GOALS)
OPENINGS_WITH_LISTS = tuple(
    f"Lean.Parser.Command.{name}" for name in ("openOnly", "openHiding", "openRenaming", "export")
)
OPENINGS = (
    *OPENINGS_WITH_LISTS,
    "Lean.Parser.Command.openSimple",
    "Lean.Parser.Command.openScoped",
)

LAID_OUT_IN_LINES = (
    ALTERNATIVES,
    BLOCK_IN_BRACES,
    BULLET,
    CALC_STEPS,
    *(_TERM + name for name in ("matchAlts", "let", "have", "letrec", "suffices", "do")),
    "interpolatedStrKind",
)
"""In these, a line break may stand for a separator."""
