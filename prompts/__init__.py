"""One Jinja template per role. A project overrides one by a file of the same name."""

from pathlib import Path

import jinja2

from state_schemas.errors import SetupError

OVERRIDES_FOLDER = "leanloop-prompts"


def render(project: Path, name: str, **values: object) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(
            [project / OVERRIDES_FOLDER, Path(__file__).parent], encoding="utf-8-sig"
        ),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    try:
        return environment.get_template(f"{name}.md.j2").render(values)
    except jinja2.TemplateError as error:
        raise SetupError(
            f"The prompt {OVERRIDES_FOLDER}/{name}.md.j2 is broken: {error}. Correct or delete it."
        ) from None
