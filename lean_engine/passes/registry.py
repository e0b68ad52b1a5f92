"""The passes that `compress` runs on each file, in this order."""

from lean_engine.passes.interface import Context, FilePass
from lean_engine.passes.search.shortening import ShortenProofs
from lean_engine.passes.search.special_cases import CiteSpecialCases
from lean_engine.passes.structure.restructure import Restructure
from lean_engine.passes.structure.shed_across import ShedAcrossModules
from lean_engine.snapshot.module import Module

FILE_PASSES: list[type[FilePass]] = [
    CiteSpecialCases,
    ShortenProofs,
    Restructure,
    ShedAcrossModules,
]


def inputs_of_file(context: Context, module: Module) -> list[str]:
    """Empty if no pass has anything to do in the module."""
    return [each for kind in FILE_PASSES for each in kind(context).inputs(module)]
