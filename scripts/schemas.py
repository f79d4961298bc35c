"""Write the JSON Schemas in schemas/ from the models that validate the files."""

import json
from pathlib import Path

from inspect_coco.tasks.schema import SuiteFile, TaskFile

FOLDER = Path(__file__).parents[1] / "schemas"
DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}


def schemas() -> dict[Path, str]:
    return {
        FOLDER / f"{name}.schema.json": json.dumps(DIALECT | model.model_json_schema(), indent=2)
        + "\n"
        for name, model in (("task", TaskFile), ("suite", SuiteFile))
    }


if __name__ == "__main__":
    for path, text in schemas().items():
        path.write_text(text)
