"""Outlives leanloop by a moment, to kill the processes that a SIGKILL would leave behind."""

import contextlib
import sys

import psutil

# The processes that were seen to be older than the mark. A shared machine has thousands.
_older: set[int] = set()


def kill_marked(variable: str, value: str | None, not_before: float) -> None:
    """Kills each process whose environment has the mark, and again if one was forking."""
    for _ in range(10):
        victims, pids = [], set(psutil.pids())
        _older.intersection_update(pids)
        for pid in pids - _older:
            with contextlib.suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                if process.create_time() < not_before:
                    _older.add(pid)
                elif (mark := process.environ().get(variable)) and value in (None, mark):
                    victims += [process, *process.children(recursive=True)]
        for victim in victims:
            with contextlib.suppress(psutil.Error):
                victim.kill()
        if not victims:
            return


if __name__ == "__main__":
    sys.stdin.read()  # Ends when leanloop does, however it dies.
    kill_marked(sys.argv[1], None, 0)
