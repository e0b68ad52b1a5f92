"""Recognizes a generated file by the notice at its top."""

import re
from itertools import takewhile

from lean_engine.snapshot.kinds import MODULE_DOC
from lean_engine.snapshot.module import Module
from lean_engine.syntax.source import comments

BY_A_PROGRAM = r"(?:auto-?|automatically |machine-|mechanically )generated|generated automatically"
SAYS_SO = re.compile(
    rf"@generated\b|(?:^\W*|\b(?:file|module|code) (?:is |was |has been )?)(?:{BY_A_PROGRAM})"
    r"|\bdo not (?:edit|modify) this file",
    re.IGNORECASE | re.MULTILINE,
)
# "Generated" alone is also said of subgroups, and of proofs that a model wrote once.
HANDS_OFF = re.compile(
    r"\b(?:do\W+not|don['’]t|never|not\W+(?:to\W+)?be)\W+(?:hand\W|manually\W+)?"
    r"(?:edit|modif|(?:change|touch)\w*\W+(?:it|this|by\W+hand|manually)\b)"
    r"|will\W+be\W+(?:overwritten|lost)",
    re.IGNORECASE,
)


def says_it_is_generated(module: Module) -> bool:
    """Looks at the comments and module docs above the first other command."""
    docs = len(list(takewhile(lambda command: command.kind == MODULE_DOC, module.commands)))
    end = module.commands[docs].start if docs < len(module.commands) else len(module.source)
    top = "\n".join(comment.text for comment in comments(module.source[:end]))
    return bool(SAYS_SO.search(top) or ("generat" in top.lower() and HANDS_OFF.search(top)))
