"""The rows of `history.jsonl`, and the findings and verdicts inside them."""

from datetime import UTC, datetime
from enum import StrEnum
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

BUILT_IN_WORKERS = ("golf", "cascade", "hints")
SET_BY_A_LANDING = {
    "outcome", "commit", "loc_delta", "loc_delta_by_file", "slower", "completed_task_lines",
    "examined", "added", "closed", "decomposed", "axioms_gained",
}  # fmt: skip
NOT_IN_OLDER_ROWS = {"replaces", "may_change", "may_reword", "waive", "axioms_gained", "stages"}


class Stage(StrEnum):
    """A step of a cycle."""

    REVIEW = "review"
    """A model turns a person's review into tasks."""
    PLAN = "plan"
    """A model chooses the task, or looks for new ones."""
    WORK = "work"
    GATE = "gate"
    REPAIR = "repair"
    """The worker tries again after the gates rejected its edit."""
    EVALUATE = "evaluate"
    LAND = "land"


class Outcome(StrEnum):
    """How a cycle ended."""

    LANDED = "landed"
    """Its edit is a commit on the wip branch."""
    REJECTED = "rejected"
    """The gates or the evaluator refused its edit."""
    NOOP = "noop"
    """It changed nothing."""
    HELD = "held"
    """Its edit passed the gates, and waits for the evaluator's verdict."""
    OUTAGE = "outage"
    """A model or a service gave no answer."""
    INTERRUPTED = "interrupted"
    """It was stopped before it could end in another way."""


class Finding(BaseModel):
    """One reason why a gate rejects a tree."""

    model_config = ConfigDict(frozen=True)

    gate: str
    message: str
    file: str | None = None
    line: int | None = None
    declaration: str | None = None

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part)
        subject = " ".join(part for part in (place, self.declaration) if part)
        return f"[{self.gate}] {subject}{': ' if subject else ''}{self.message}"


class Evidence(BaseModel):
    """One check on one git tree."""

    check: str
    tier: Literal["mechanical", "judgement"]
    tree: str
    passed: bool


class Verdict(BaseModel):
    """What an evaluator says of a diff."""

    model_config = ConfigDict(extra="forbid")

    progress_score: Annotated[int, Field(ge=-2, le=2)]
    summary: str
    principle_violations: list[str] = []
    task_addressed: bool = False
    task_complete: bool = False
    stuck_on: str | None = None
    strategy_recommendation: str | None = None
    attempts_entry: str | None = None
    completed_task_lines: list[str] = []


class Usage(BaseModel):
    """One model call."""

    role: str
    model: str
    input_tokens: int = Field(0, description="Cache reads and writes included.")
    cached_input_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = Field(None, description="Null if unknown.")
    call: str = Field("", description="Shared by the entries of a call that used several models.")

    @property
    def is_unpriced(self) -> bool:
        """Whether it used tokens whose price is unknown."""
        return self.cost_usd is None and self.input_tokens > 0


class Hints(BaseModel):
    """The lemmas that one model named for one goal."""

    model: str
    real: list[str] = []
    recalled: list[str] = Field([], description="They restate the goal.")
    invented: list[str] = Field([], description="They do not exist, or are not in scope.")
    rescued: bool = False
    rescued_by_recall: bool = False


class ProofAttempt(BaseModel):
    """What the cascade found for one open declaration."""

    declaration: str
    meaning: str = Field(description="A digest of the statement that this is evidence on.")
    inputs: list[str] = Field(
        [], description="Digests of all that it depended on, before and after its own edit."
    )
    closed_by: list[list[str]] = Field([], description="Per goal closed, the stages that close it.")
    goals: list[str] = Field([], description="Those left open.")
    blocked_by: list[str] = Field([], description="Open lemmas that a proof would have needed.")
    hints: list[Hints] = []
    refutation: str | None = Field(None, description="A kernel-checked proof of the negation.")


class Slowdown(BaseModel):
    """The heartbeats of a proof that an edit made noticeably slower."""

    declaration: str
    before: int
    after: int


class Backoff(BaseModel):
    """How long a run has gone without progress, and how long it sleeps before the next cycle."""

    consecutive_noops: int = 0
    cycles_since_completion: int = 0
    sleep_seconds: float = 0


def _allow_older_rows(schema: dict[str, Any]) -> None:
    schema["required"] = [name for name in schema["required"] if name not in NOT_IN_OLDER_ROWS]


class Row(BaseModel):
    """The record of one cycle. docs/state.md describes each field."""

    model_config = ConfigDict(
        serialize_by_alias=True,
        json_schema_serialization_defaults_required=True,
        json_schema_extra=_allow_older_rows,
    )

    format: Literal[1] = 1
    cycle: int
    timestamp: datetime = Field(default_factory=lambda: datetime.now(UTC))
    branch: str
    tasks: list[str] = []
    worker: str
    seconds: dict[str, float] = Field({}, description="Time per stage.")
    stages: list[Stage] = Field([], description="The stages that the cycle entered, each once.")
    outcome: Outcome = Outcome.INTERRUPTED
    commit: str | None = Field(None, description="The commit, if it landed.")
    candidate: str | None = Field(None, description="A commit of work that awaits its verdict.")
    resumes: int | None = Field(None, description="The cycle whose candidate this one settles.")
    replaces: list[int] = Field([], description="Cycles whose commits have left the branch.")
    may_change: list[str] = Field([], description="What the tasks unlocked for the commit.")
    may_reword: list[str] = Field([], description="The prose that they unlocked.")
    waive: list[str] = Field([], description="The rules that they waived for it.")
    sorry_before: int = 0
    sorry_after: int = 0
    loc_before: int = Field(0, description="Normalized lines of the wip tip.")
    loc_after: int = 0
    loc_delta: int = 0
    loc_delta_by_file: dict[str, int] = {}
    slower: list[Slowdown] = []
    raw_loc_before: int = 0
    raw_loc_after: int = 0
    worker_exit_code: int | None = None
    gate_failure: str | None = Field(None, description="The findings that rejected the cycle.")
    gate_repair_attempted: bool = False
    completed_task_lines: list[str] = []
    examined: dict[str, str] = Field(
        {}, description="Per finished audit task, a digest of what it saw. A change reopens it."
    )
    inputs_digest: str = Field(
        "", alias="situation", description="A digest of tip, checklist and settings afterwards."
    )
    added: list[str] = Field([], description="Public theorems that the commit added.")
    axioms_gained: dict[str, list[str]] = Field({}, description="By public theorem.")
    statement_changes: list[str] = Field([], description="Restated, renamed or deleted.")
    violations_before: dict[str, int] = Field({}, description="By rule.")
    violations_after: dict[str, int] = {}
    proof_attempts: list[ProofAttempt] = []
    closed: list[str] = Field([], description="Declarations that lost a sorry.")
    decomposed: dict[str, str] = Field({}, description="For each new open lemma, what it serves.")
    evidence: list[Evidence] = []
    evaluation: Verdict | None = None
    usage: list[Usage] = []
    backoff: Backoff = Backoff()

    @model_validator(mode="after")
    def _fill_in_stages(self) -> Self:
        """An older row has no `stages`, but it has a time for each stage that it entered."""
        if "stages" not in self.model_fields_set:
            self.stages = [Stage(name) for name in self.seconds if name in list(Stage)]
        return self

    def as_not_landed(self) -> Row:
        """The row of a cycle that was journalled as landed, but stopped before the branch moved."""
        unchanged = {
            "loc_after": self.loc_before,
            "raw_loc_after": self.raw_loc_before,
            "sorry_after": self.sorry_before,
            "violations_after": self.violations_before,
        }
        return Row(**self.model_dump(exclude=SET_BY_A_LANDING) | unchanged)

    @property
    def is_failed_attempt(self) -> bool:
        """Whether the cycle counts towards parking its tasks.

        An outage does not, nor a cycle that only planned. A built-in worker's cycle counts only if
        it cost money and has to be repeated.
        """
        has_worked = Stage.WORK in self.stages or self.resumes is not None
        was_paid_in_vain = bool(self.usage) and not self.completed_task_lines
        return (
            self.outcome in (Outcome.REJECTED, Outcome.NOOP)
            and has_worked
            and (self.worker not in BUILT_IN_WORKERS or was_paid_in_vain)
        )


class EarlierRow(BaseModel):
    """A row of `codex_history.jsonl`, as the scripts before leanloop wrote it."""

    cycle: int = 0
    timestamp: str | None = None
    loc_after: int | None = None
    loc_delta: int | None = None
    sorry_after: int | None = None
    evaluation: dict[str, Any] | None = None
