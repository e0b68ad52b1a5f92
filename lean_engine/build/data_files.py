"""Has a module built again when a data file that it reads has changed. Lake does not notice that.

Otherwise the new data would first show in the build of some later edit, and be blamed on it.
"""

import json
import posixpath
import re
from collections.abc import Mapping
from pathlib import Path

from lean_engine.build.lake import Lake
from plumbing.files import digest, read_replaceable, write_atomically

READS_FILES = re.compile(rb"include_str|read(Bin)?File|FS\.lines")
RECORD = ".lake/build/data-files.json"


def _data_by_source(folder: Path, files: Mapping[str, str]) -> dict[str, str]:
    """For each source that reads files, a digest of all those whose names it mentions."""
    present = [path for path in files if (folder / path).is_file()]
    data = [path for path in present if not path.endswith(".lean")]
    found = {}
    for source in set(present).difference(data):
        if READS_FILES.search(text := (folder / source).read_bytes()):
            words = text.decode(errors="replace")
            named = (path for path in data if posixpath.basename(path) in words)
            # The size tells an LFS file from its pointer.
            found[source] = digest([(files[p], (folder / p).stat().st_size) for p in named])
    return found


def remove_outdated_traces(lake: Lake, files: Mapping[str, str]) -> None:
    """`files` has the blob of each path. Lake builds a module that has no trace."""
    before = read_replaceable(lake.folder / RECORD, dict[str, str]) or {}
    now = _data_by_source(lake.folder, files)
    for source in (source for source in now if now[source] != before.get(source)):
        # The module's name is the end of its path, after the library's source folder.
        parts = [part for part in Path(source).with_suffix(".trace").parts if part != ".."]
        for start in range(len(parts)):
            lake.library.joinpath(*parts[start:]).unlink(missing_ok=True)
    if now != before:
        write_atomically(lake.folder / RECORD, json.dumps(now), durable=False)
