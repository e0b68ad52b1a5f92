"""A model without tools edits files, by naming text to replace."""

import contextlib
import posixpath
from pathlib import Path

from pydantic import BaseModel

from lean_engine.passes.change_sets import TextEdit
from lean_engine.passes.editing import edited
from lean_engine.passes.search.style import has_new_long_line
from lean_engine.passes.wrapping import wrapping_edits
from lean_engine.probe.process import ProbeFailed
from lean_engine.probe.session import Session
from lean_engine.snapshot.module import Module
from lean_engine.snapshot.snapshot import Snapshot
from loops.workers.worker import Job
from state_schemas.history import Finding

MOST_CHARACTERS_SHOWN = 120_000


class Edit(BaseModel):
    """Text to replace in one file."""

    file: str
    old: str
    new: str


class Edits(BaseModel):
    """The edits that do the task."""

    edits: list[Edit]


def _read(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def _applied(folder: Path, edits: list[Edit]) -> tuple[dict[Path, bytes | None], list[str]]:
    """The new content of each file, and what could not be applied."""
    contents: dict[Path, bytes | None] = {}
    faults = []
    for each in edits:
        name = posixpath.normpath(each.file.replace("\0", ""))
        path = folder / name
        if (
            not name.endswith(".lean")
            or name.startswith(".")
            or not path.resolve().is_relative_to(folder)
        ):
            faults.append(f"`{each.file}` is not a Lean source of the project.")
            continue
        content = contents[path] if path in contents else _read(path)
        text = (content or b"").decode().replace("\r\n", "\n")
        if not each.old:
            contents[path] = each.new.encode() or None
        elif content and text.count(each.old) == 1:
            contents[path] = edited(
                content, [TextEdit(name, text.index(each.old), each.old, each.new)]
            )
        else:
            faults.append(f"{each.old[:200]!r} occurs {text.count(each.old)} times in `{name}`.")
    return contents, faults


def _excerpts(
    job: Job, snapshot: Snapshot, findings: list[Finding]
) -> tuple[list[tuple[str, str]], list[str]]:
    """Whole files as long as they fit, and then just the declarations in question."""
    (task,) = job.tasks
    named = [d for name in task.declarations for d in snapshot.named(name) if d.written]
    named += [user for declaration in named for user in snapshot.users_of(declaration)]
    paths = [f.file for f in findings if f.file and f.file.endswith(".lean")] + list(task.files)
    paths += [snapshot.path_of(declaration) for declaration in named]
    shown, left_out, room = [], [], MOST_CHARACTERS_SHOWN
    for path in dict.fromkeys(paths or snapshot.by_path):
        text = (_read(job.folder / path) or b"").decode().replace("\r\n", "\n")
        if len(text) > room // 2:
            own = (snapshot.text_of(d) for d in named if snapshot.path_of(d) == path)
            text = "\n\n-- …\n\n".join(dict.fromkeys(own))
        if text and len(text) <= room:
            shown.append((path, text))
            room -= len(text)
        else:
            left_out.append(path)
    return shown, left_out


def edit(job: Job, snapshot: Snapshot, findings: list[Finding]) -> None:
    excerpts, left_out = _excerpts(job, snapshot, findings)
    prompt = job.prompt("editor", findings, excerpts=excerpts, left_out=left_out)
    caller = job.models.caller("worker")
    answer = caller.ask(*prompt, Edits, lambda proposal: _applied(job.folder, proposal.edits)[1])
    for path, content in _applied(job.folder, answer.edits)[0].items():
        if content is None:
            path.unlink(missing_ok=True)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
            if module := snapshot.by_path.get(path.relative_to(job.folder).as_posix()):
                _wrap_long_lines(job, module, path)


def _wrap_long_lines(job: Job, module: Module, path: Path) -> None:
    """If Lean fails here, the gates will say why."""
    content, columns = path.read_bytes(), job.analysis.context.columns_in(module)
    text = content.decode().replace("\r\n", "\n")
    if not has_new_long_line(module.source, text, columns):
        return
    lake = job.workspace.lake.in_folder(job.folder)
    with (
        contextlib.suppress(ProbeFailed),
        contextlib.closing(job.workspace.probe(lake=lake)) as probe,
    ):
        session = Session(probe, path, lake.setup_file(module.name))
        path.write_bytes(edited(content, wrapping_edits(session, module, text, columns)))
