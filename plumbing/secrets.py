"""Keeps credentials out of transcripts, logs and commits."""

import os
import re

SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL|WEBHOOK", re.IGNORECASE)
SHORTEST_SECRET = 8
KNOWN_FORMS = (
    r"\b(?:sk-[\w-]{20,}|gh[pousr]_\w{30,}|github_pat_\w{30,}|eyJ[\w-]{15,}\.[\w-]{15,}\.[\w-]+)"
)
URL_PASSWORD = r"(?<=://)[^/\s:@]+:[^/\s@]+(?=@)"


def _pattern() -> re.Pattern[str]:
    values = [
        value
        for name, value in os.environ.items()
        if SECRET_NAME.search(name)
        and len(value) >= SHORTEST_SECRET
        and not value.isdigit()
        and not value.startswith("/")
    ]
    literals = map(re.escape, sorted(values, key=len, reverse=True))
    return re.compile("|".join([*literals, KNOWN_FORMS, URL_PASSWORD]))


def redacted(text: str) -> str:
    return _pattern().sub("[secret]", text)


def secrets_in(text: str) -> set[str]:
    return set(_pattern().findall(text))
