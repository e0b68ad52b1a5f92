"""The command line. It imports the rest only when a command runs, so that --help is quick."""

import atexit
import gc
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

lazy from loops.cli import commands

app = typer.Typer(
    help="Shrinks a Lean 4 project unattended. Only what Lean accepts lands, on a wip branch.",
    epilog="Try `leanloop demo`, then `leanloop compress` in your own project.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

Folder = Annotated[
    Path, typer.Argument(metavar="[PROJECT]", help="A Lake project in a git repository.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
ObjectiveName = Annotated[str, typer.Option("--objective", help="compress, refactor or prove.")]
Jobs = Annotated[int | None, typer.Option(metavar="N", help="Parallel jobs. Default: what fits.")]
Scratch = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Folder for builds and worktrees.")
]
LastObjective = Annotated[
    str | None,
    typer.Option("--objective", help="compress, refactor or prove. Default: the last that ran."),
]
LOOPS = {
    "compress": ("Shrink the project on a wip branch.", "~/my-project --time-limit 8h"),
    "refactor": ("Work through a review on a wip branch.", "--worker claude --review review.md"),
    "prove": ("Close sorries on a wip branch.", "--worker codex --max-cost 20"),
}
HERE = Path()
ALLOCATIONS_BETWEEN_COLLECTIONS = 100_000


def _option(metavar: str, description: str) -> Any:
    return typer.Option(metavar=metavar, help=description)


def _flag(name: str, description: str) -> Any:
    return typer.Option(name, help=description, show_default=False)


def _run(command: str, **arguments: object) -> None:
    raise typer.Exit(commands.execute(command, arguments))


def _loop_command(command: str, objective: str) -> Callable[..., None]:
    def loop(
        project: Folder = HERE,
        worker: Annotated[
            str | None,
            _option(
                "NAME",
                "golf (default; free), codex, claude, anthropic, openai, aristotle or command.",
            ),
        ] = None,
        worker_command: Annotated[
            str | None, _option("CMD", "Shell command; gets the prompt on stdin.")
        ] = None,
        no_golf: Annotated[bool | None, _flag("--no-golf", "Skip the built-in search.")] = None,
        planner: Annotated[
            str | None, _option("NAME", "mechanical (default), codex, claude, anthropic or openai.")
        ] = None,
        evaluator: Annotated[
            str | None, _option("NAME", "As for --planner. Default: the worker's provider.")
        ] = None,
        once: Annotated[
            bool | None, _flag("--once/--loop", "One cycle, or until done (default).")
        ] = None,
        cycles: Annotated[int | None, _option("N", "Stop after N cycles.")] = None,
        time_limit: Annotated[str | None, _option("T", "Stop after 90s, 45m, 8h, 3d, ...")] = None,
        max_cost: Annotated[
            float | None, _option("USD", "Stop at this total, over all runs.")
        ] = None,
        review: Annotated[
            Path | None,
            typer.Option(
                metavar="FILE",
                help="Turn a review into tasks and rules.",
                hidden=objective != "refactor",
            ),
        ] = None,
        target_loc: Annotated[int | None, _option("N", "Stop at N raw lines.")] = None,
        interval: Annotated[str | None, _option("S", "Sleep between cycles. Default: 0.")] = None,
        backoff: Annotated[
            str | None, _option("S", "Sleep after a no-op, doubling. Default: 60.")
        ] = None,
        jobs: Jobs = None,
        scratch: Scratch = None,
        base: Annotated[
            str | None, _option("NAME", "Branch to start from. Default: the current one.")
        ] = None,
        branch: Annotated[
            str | None, _option("NAME", "Branch to land on. Default: wip/<base>.")
        ] = None,
        executor: Annotated[
            str | None, _option("NAME", "Where the search runs: local (default) or slurm.")
        ] = None,
        push: Annotated[bool | None, _flag("--push", "Push the wip branch.")] = None,
        auto_merge: Annotated[
            bool | None,
            _flag("--auto-merge", "Keep a pull request open; merge it when checks pass."),
        ] = None,
        dry_run: Annotated[bool | None, _flag("--dry-run", "Plan, and stop.")] = None,
        worker_only: Annotated[bool | None, _flag("--worker-only", "Reuse the last plan.")] = None,
        retry: Annotated[bool | None, _flag("--retry", "Go on after a stall.")] = None,
    ) -> None:
        _run(**locals() | {"command": command, "objective": objective})

    return loop


submit = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
app.add_typer(
    submit,
    name="submit",
    help="Run a loop as a Slurm job that requeues itself.",
    epilog="Example: leanloop submit compress --push --auto-merge",
)
for name, (purpose, example) in LOOPS.items():
    described = f"{purpose} Run it again to resume."
    app.command(name, help=described, epilog=f"Example: leanloop {name} {example}")(
        _loop_command("loop", name)
    )
    submit.command(name, help=purpose)(_loop_command("submit", name))


@app.command(epilog="Example: leanloop check --base origin/main --may-change 'MyLib.old_*'")
def check(
    project: Folder = HERE,
    base: Annotated[str, _option("REV", "The revision to compare with.")] = ...,  # type: ignore[assignment]
    objective: ObjectiveName = "refactor",
    may_change: Annotated[
        list[str] | None, _option("GLOB", "Unlock these declarations, files or options.")
    ] = None,
    may_reword: Annotated[
        list[str] | None, _option("GLOB", "Unlock the prose of these declarations or files.")
    ] = None,
    waive: Annotated[list[str] | None, _option("ID", "Ignore this rule.")] = None,
    settings_from: Annotated[
        Path | None, _option("DIR", "Read config and rules from here, not from REV.")
    ] = None,
    as_json: Json = False,
    jobs: Jobs = None,
    scratch: Scratch = None,
) -> None:
    """Run the gates on the working tree. Exits 1 if they reject it."""
    _run("check", **locals())


@app.command(
    epilog="""\b
Operations:
  rename OLD NEW            rename-module OLD NEW
  move NAME... MODULE       delete NAME...
  inline NAME               extract NAME HAVE NEW
  merge DUPLICATE SURVIVOR  drop-hypothesis NAME HYPOTHESIS

Example: leanloop edit rename MyLib.foo_aux MyLib.length_foo --apply"""
)
def edit(
    operation: Annotated[
        list[str], typer.Argument(metavar="OPERATION ...", help="Declarations go by full name.")
    ],
    apply: Annotated[bool, _flag("--apply", "Write the change to the working tree.")] = False,
    jobs: Jobs = None,
    scratch: Scratch = None,
) -> None:
    """Print the diff of one refactoring. Exits 1 if Lean refuses it."""
    _run("edit", **locals())


@app.command(epilog="Example: leanloop audit --json")
def audit(
    project: Folder = HERE, as_json: Json = False, jobs: Jobs = None, scratch: Scratch = None
) -> None:
    """Show size, sorries, and dead, long and slow declarations."""
    _run("audit", **locals())


@app.command(epilog="Example: leanloop status --json")
def status(project: Folder = HERE, objective: LastObjective = None, as_json: Json = False) -> None:
    """Show where a run stands."""
    _run("status", **locals())


@app.command(epilog="Example: leanloop doctor --worker codex --evaluator claude")
def doctor(
    project: Folder = HERE,
    worker: Annotated[str | None, _option("NAME", "As for compress.")] = None,
    planner: Annotated[str | None, _option("NAME", "As for compress.")] = None,
    evaluator: Annotated[str | None, _option("NAME", "As for compress.")] = None,
    push: Annotated[bool | None, _flag("--push", "Check the remote.")] = None,
    auto_merge: Annotated[bool | None, _flag("--auto-merge", "Check gh and GitHub.")] = None,
    scratch: Scratch = None,
) -> None:
    """Check git, Lean, the settings and the agents. Calls no model."""
    _run("doctor", **locals())


@app.command(epilog="Example: leanloop report --output monday.html")
def report(
    project: Folder = HERE,
    objective: LastObjective = None,
    output: Annotated[
        Path | None, _option("FILE", "Default: report.html in the state folder.")
    ] = None,
) -> None:
    """Write one HTML page for whoever decides on the merge."""
    _run("report", **locals())


@app.command(epilog="Example: leanloop init ~/my-project")
def init(project: Folder = HERE, jobs: Jobs = None, scratch: Scratch = None) -> None:
    """Suggest roots, and write first settings. It overwrites nothing."""
    _run("init", **locals())


@app.command(epilog="Example: leanloop tasks --json")
def tasks(project: Folder = HERE, objective: LastObjective = None, as_json: Json = False) -> None:
    """Show the checklist as leanloop reads it."""
    _run("tasks", **locals())


@app.command(epilog="Example: leanloop demo /tmp/leanloop-demo")
def demo(
    folder: Annotated[
        Path | None, typer.Argument(help="A new folder. Default: a temporary one.")
    ] = None,
) -> None:
    """Compress a bundled example project."""
    _run("demo", **locals())


def main(*leading: str) -> None:
    # Imports and snapshots make many objects and little garbage, so collecting often is wasted.
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    app([*leading, *sys.argv[1:]], prog_name="leanloop")
