"""Writes the published JSON Schemas: `python -m state_schemas`."""

import json
from pathlib import Path

from state_schemas.config import Config
from state_schemas.history import Row, Verdict


def schemas() -> dict[Path, str]:
    generated = {
        "config": Config.model_json_schema(),
        "history": Row.model_json_schema(mode="serialization"),
        "verdict": Verdict.model_json_schema(),
    }
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {
        Path(__file__).with_name(f"{name}.schema.json"): json.dumps(dialect | schema, indent=1)
        for name, schema in generated.items()
    }


if __name__ == "__main__":
    for path, text in schemas().items():
        path.write_text(text + "\n")
