"""The built-in worker of `compress`: it deletes what is unused and shortens proofs. No model."""

import json
from collections import Counter

from lean_engine.passes.delete_unused import DeleteUnused
from lean_engine.passes.registry import FILE_PASSES
from loops.planning.task import TaskKind
from loops.workers.patching import PassWorker
from plumbing.files import write_atomically


class Golf(PassWorker):
    """Runs the passes of `compress`, and records how many lines each move would save."""

    def propose(self) -> None:
        tasks = self.job.tasks
        self.run_pass(DeleteUnused(self.context), [t for t in tasks if t.kind == TaskKind.UNUSED])
        for kind in FILE_PASSES:
            self.run_pass(kind(self.context), [t for t in tasks if t.kind == TaskKind.SEARCH])
        lines_by_move: Counter[str] = Counter()
        for change in self.batch.change_sets:
            lines_by_move.update(change.lines_by_move)
        write_atomically(self.job.records / "moves.json", json.dumps(lines_by_move))
