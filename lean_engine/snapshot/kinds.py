"""Lean's names for the kinds of commands that leanloop tells apart."""

_COMMAND = "Lean.Parser.Command"

MODULE_DOC = f"{_COMMAND}.moduleDoc"
MUTUAL = f"{_COMMAND}.mutual"
IN = f"{_COMMAND}.in"
OPENS_A_SECTION = (f"{_COMMAND}.namespace", f"{_COMMAND}.section")
ENDS_A_SECTION = f"{_COMMAND}.end"
VARIABLES = (f"{_COMMAND}.variable", f"{_COMMAND}.include")
# These change how the rest of their section is read, and leave nothing behind after it.
SETTINGS = tuple(
    f"{_COMMAND}.{name}"
    for name in ("variable", "open", "universe", "set_option", "include", "omit")
)
