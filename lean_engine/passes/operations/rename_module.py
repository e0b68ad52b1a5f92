"""`rename-module`: moves a file, and fixes all that names it."""

import re
from collections.abc import Iterator

from lean_engine.passes.change_sets import ChangeSet, TextEdit, creating_file
from lean_engine.passes.drafts.pieces import Refused
from lean_engine.passes.editing import edited
from lean_engine.passes.operations.files import is_named_by_lakefile, owner_of, path_in
from lean_engine.passes.operations.imports import Import
from lean_engine.passes.operations.project_bench import ProjectBench, suggestion
from lean_engine.passes.operations.rearrangement import Rearrangement
from lean_engine.snapshot.sources import Sources
from lean_engine.snapshot.targets import LAKEFILES
from lean_engine.syntax.header import import_lines
from lean_engine.syntax.names import bare, is_within, last
from lean_engine.syntax.source import comments, line_end
from plumbing.errors import SetupError

# The value of `root`, `roots` or `globs`, in either kind of lakefile.
MODULE_LIST = re.compile(r"""\b(?:roots?|globs)\s*:?=\s*(#?\[[^\]]*\]|[^\n]+)""")


def rename_module(bench: ProjectBench, old: str, new: str) -> ChangeSet:
    """The modules in the folder of that name stay where they are."""
    sources, old, new = bench.sources, bare(old), bare(new)
    if old not in sources.paths:
        raise SetupError(f"The project has no module `{old}`.{suggestion(old, sources.paths)}")
    lakefile = list(_lakefile_edits(sources, old, new))
    target = owner_of(old if lakefile else new, sources)
    old_path, new_path = sources.paths[old], path_in(target, new, sources)
    is_imported = any(old in imported for imported in sources.imports.values())
    if not (lakefile or is_imported or target.builds(new)) and owner_of(old, sources).builds(old):
        raise Refused(f"Nothing would build `{new}`. Add it to the `globs` of the lakefile first.")
    edits = {
        path: list(_mentions(path, text, {old: new, old_path: new_path}))
        for path, text in sources.texts.items()
        if path.endswith(".lean") and path not in LAKEFILES
    }
    content = edited((sources.folder / old_path).read_bytes(), edits.pop(old_path)).decode()
    return Rearrangement(
        "rename_module",
        (
            TextEdit(old_path, 0, sources.texts[old_path], "", action="delete file"),
            creating_file(new_path, content),
            *(edit for own in edits.values() for edit in own),
            *lakefile,
        ),
        words=[last(old)],
        can_change="nothing",
    )


def _mentions(path: str, text: str, new_names: dict[str, str]) -> Iterator[TextEdit]:
    """Imports, and the module's name or path in comments."""
    yield from _renamed_imports(path, text, new_names)
    # A name without a dot is too likely to be a namespace or an ordinary word.
    quoted = [re.escape(name) for name in new_names if "." in name and name in text]
    pattern = re.compile(rf"(?<=`)(?:{'|'.join(quoted)})(?=`)")
    for comment in comments(text) if quoted else ():
        for name in pattern.finditer(text, comment.start, comment.end):
            yield TextEdit(path, name.start(), name[0], new_names[name[0]])


def _renamed_imports(path: str, text: str, new_names: dict[str, str]) -> Iterator[TextEdit]:
    """Imports that were sorted stay so, unless comments or blank lines stand between them."""
    lines = import_lines(text)
    if not any(line.module in new_names for line in lines):
        return
    start, end = lines[0].start, line_end(text, lines[-1].name.end)
    olds = [Import(line.keywords, line.module) for line in lines]
    if text[start:end] == "\n".join(map(str, sorted(olds, key=lambda line: line.module))):
        news = (line._replace(module=new_names.get(line.module, line.module)) for line in olds)
        block = "\n".join(map(str, sorted(news, key=lambda line: line.module)))
        yield TextEdit(path, start, text[start:end], block)
        return
    for line in (line for line in lines if line.module in new_names):
        yield TextEdit(path, line.name.start, line.name.text, new_names[line.module])


def _lakefile_edits(sources: Sources, old: str, new: str) -> Iterator[TextEdit]:
    if not is_named_by_lakefile(old, sources):
        return
    name = re.compile(rf"""(?<=["'`]){re.escape(old)}(?![\w.])""")
    found = [
        TextEdit(path, mention.start(), old, new)
        for path in LAKEFILES
        for listed in MODULE_LIST.finditer(sources.texts.get(path, ""))
        for mention in name.finditer(listed.string, *listed.span(1))
    ]
    if not found or any(module != old and is_within(module, old) for module in sources.paths):
        raise Refused(
            f"`{old}` is the root of a target, so Lake finds that target's files by this name. "
            "Change the lakefile and the folder by hand."
        )
    yield from found
