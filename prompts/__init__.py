"""One Jinja template per role. A project overrides one by a file of the same name."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import jinja2

from plumbing.errors import SetupError

OVERRIDES_FOLDER = "leanloop-prompts"


TASK_MARK = "\n# Task\n"
LONGEST_ENTRY = 1500


def shortened(text: str, limit: int = LONGEST_ENTRY) -> str:
    return text if len(text) <= limit else f"{text[:limit]} [{len(text) - limit} more characters]"


def render(project: Path, name: str, /, **values: object) -> tuple[str, str]:
    """The part that is the same for every task, which a provider can cache, and the rest."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(
            [project / OVERRIDES_FOLDER, Path(__file__).parent], encoding="utf-8-sig"
        ),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["shortened"] = shortened
    try:
        text = environment.get_template(f"{name}.md.j2").render(values)
    except jinja2.TemplateError as error:
        raise SetupError(
            f"The prompt {OVERRIDES_FOLDER}/{name}.md.j2 is broken: {error}. Correct or delete it."
        ) from None
    stable, mark, rest = text.partition(TASK_MARK)
    return (stable, mark + rest) if mark else ("Follow the request.", text)


@dataclass(frozen=True)
class Prompts:
    """A project's templates, with the values that all of them share."""

    project: Path
    common: Mapping[str, object]

    def render(self, name: str, /, **values: object) -> tuple[str, str]:
        return render(self.project, name, **{**self.common, **values})
