"""Checks that the published schema takes every config in the project, and refuses mistakes."""

import json
import re
import tomllib
from pathlib import Path

from jsonschema import Draft7Validator

ROOT = Path(__file__).resolve().parent.parent
MISTAKES = [
    "[doc.a]\npath = 'a'",
    "[docs.a]",
    "[limits]\nbody_bytes = 'many'",
    "[tools.t]\ndescription = 'd'\nreturns = 'two'",
    "[databases.d.tables]\nt = { files = 't.csv' }",
]


def main() -> None:
    schema = json.loads((ROOT / "docs/toolbooth.schema.json").read_text())
    Draft7Validator.check_schema(schema)
    validator = Draft7Validator(schema)
    configs = [
        path.read_text() for top in ("examples", "k8s") for path in (ROOT / top).rglob("*.toml")
    ]
    for page in (ROOT / "docs").glob("*.md"):
        configs += re.findall(r"```toml\n(?!\[dependencies)(.*?)```", page.read_text(), re.DOTALL)
    for config in configs:
        validator.validate(tomllib.loads(config))
    for mistake in MISTAKES:
        if validator.is_valid(tomllib.loads(mistake)):
            raise SystemExit(f"the schema takes this:\n{mistake}")
    print(f"ok: {len(configs)} configs fit the schema, and {len(MISTAKES)} mistakes do not")


if __name__ == "__main__":
    main()
