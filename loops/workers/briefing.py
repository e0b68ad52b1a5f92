"""The prompt for a worker that edits files. Its size depends on the task alone."""

from loops.workers.worker import Job
from prompts import render
from state_schemas.history import Finding, Row

MOST_FINDINGS = 20
MOST_ATTEMPTS = 3
LONGEST_ENTRY = 1500


def shortened(text: str, limit: int = LONGEST_ENTRY) -> str:
    return text if len(text) <= limit else f"{text[:limit]} [{len(text) - limit} more characters]"


def attempt_summary(row: Row) -> str:
    verdict = row.evaluation
    said = verdict and (verdict.attempts_entry or verdict.summary)
    return shortened(f"Cycle {row.cycle}, {row.outcome}: {row.gate_failure or said}")


def briefing(job: Job, findings: list[Finding]) -> str:
    project = job.subject.project
    listed = [shortened(str(finding)) for finding in findings[:MOST_FINDINGS]]
    if len(findings) > MOST_FINDINGS:
        listed.append(f"And {len(findings) - MOST_FINDINGS} more.")
    return render(
        project.folder,
        "worker",
        goal=job.objective.goal,
        roots=project.config.roots,
        principles=project.principles.text,
        tasks=[f"{task.text}\n{task.details}".strip() for task in job.plan.tasks],
        attempts=[attempt_summary(row) for row in job.earlier_attempts[-MOST_ATTEMPTS:]],
        findings=listed,
    )
