"""Messages through Apprise. One that fails or hangs never holds up the loop."""

import os
import threading

import structlog
lazy import apprise

from loops.repository.project import Project
from plumbing.secrets import redacted

PATIENCE_SECONDS = 10


def notify(project: Project, objective: str, text: str) -> None:
    config, title = project.config, f"leanloop {objective}: {project.folder.name}"
    # Addresses hold tokens, so they can come from the environment.
    addresses = [os.path.expandvars(address) for address in config.notify]
    if not addresses:
        return
    sent = []

    def send() -> None:
        service = apprise.Apprise()
        is_understood = service.add([*addresses])
        sent.append(
            service.notify(title=title, body=redacted(text), body_format=apprise.NotifyFormat.TEXT)
            and is_understood
        )

    thread = threading.Thread(target=send, daemon=True)
    thread.start()
    thread.join(PATIENCE_SECONDS)
    if not any(sent):
        structlog.get_logger().warning("A notification could not be sent. Check `notify`")
