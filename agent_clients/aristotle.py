"""Aristotle, a prover service that takes a project and works on it for minutes or hours."""

import asyncio
import tarfile
import tempfile
from collections.abc import Coroutine
from pathlib import Path
from typing import Any

import aristotlelib as sdk

from agent_clients.caller import Outage, Refused
from plumbing.secrets import redacted

RUNNING = (sdk.TaskStatus.UNKNOWN, sdk.TaskStatus.QUEUED, sdk.TaskStatus.IN_PROGRESS)
LARGEST_RESULT = 2**24


class MaybeSubmitted(Exception):
    """It is not known whether the service took the job. Sending it again could cost twice."""


def _call[Result](request: Coroutine[Any, Any, Result]) -> Result:
    """Runs a request of the SDK, and turns its errors into leanloop's."""
    try:
        return asyncio.run(request)
    except sdk.AristotleOutcomeUnknownError as error:
        raise MaybeSubmitted from error
    except sdk.AristotleAPIError as error:
        if error.status_code in (401, 402, 403):
            raise Refused(
                redacted(f"Aristotle refused: {error}. Set ARISTOTLE_API_KEY to a valid key.")
            ) from None
        raise Outage(redacted(f"Aristotle failed: {error}")) from None


def submit(prompt: str, folder: Path) -> str:
    """Uploads the folder, and returns the id of the new job."""
    no_questions = sdk.AgentQuestionsSetting.DISABLED
    return _call(
        sdk.Project.create_from_directory(prompt, folder, agent_questions_setting=no_questions)
    ).project_id


def is_running(identifier: str) -> bool:
    async def look() -> bool:
        tasks, _ = await (await sdk.Project.from_id(identifier)).get_tasks()
        return not tasks or tasks[0].status in RUNNING

    return _call(look())


def result_file(identifier: str, path: str) -> bytes | None:
    """One file of a finished job. Nothing is unpacked, since the archive is not trusted."""

    async def download(archive: Path) -> bool:
        project = await sdk.Project.from_id(identifier)
        return project.has_files and bool(await project.get_files(archive))

    with tempfile.TemporaryDirectory() as folder:
        archive = Path(folder, "result.tar.gz")
        if not _call(download(archive)) or not tarfile.is_tarfile(archive):
            return None
        with tarfile.open(archive) as opened:
            members = [
                m
                for m in opened
                if m.isfile() and f"/{m.name}".endswith(f"/{path}") and m.size < LARGEST_RESULT
            ]
            file = opened.extractfile(min(members, key=lambda m: len(m.name))) if members else None
            return file.read() if file else None
