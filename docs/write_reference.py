"""Write the reference pages from the schemas: python docs/write_reference.py"""

import json
from pathlib import Path

from modalink.study.schema import load_schema

PAGES = {"study-file.md": "study", "configuration.md": "config"}
INTRODUCTIONS = {
    "study": """A study is one YAML file; `modalink init DIR` writes one to start from. Unknown
keys are errors. Paths are relative to the file, and may hold `*`. Where a list of names is
expected, one name will do. [Inputs](inputs.md) explains each kind of file, and the terms.""",
    "config": """These keys go in `config/config.yaml`, or in a file given with `--configfile`,
which replaces it.""",
}


def table(schema):
    lines = ["| key | default | meaning |", "|---|---|---|"]
    for key, part in schema["properties"].items():
        if "description" not in part:
            continue
        default = (
            f"`{json.dumps(part['default'])}`"
            if part.get("default", []) not in ([], {}, "")
            else ""
        )
        choices = " or ".join(f"`{choice}`" for choice in part.get("enum", ()))
        meaning = part["description"] + (f" One of {choices}." if choices else "")
        default = "required" if key in schema.get("required", ()) else default
        lines.append(f"| `{key}` | {default} | {meaning} |")
    return "\n".join(lines)


def page(name):
    schema = load_schema(name)
    note = f"<!-- Written by docs/write_reference.py from workflow/schemas/{name}.schema.yaml. -->"
    parts = [f"# {schema['title']}", note, INTRODUCTIONS[name], table(schema)]
    for block in schema["$defs"].values():
        if "title" in block:
            parts += [f"## {block['title']}", table(block)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    for file, name in PAGES.items():
        Path(__file__).with_name(file).write_text(page(name), encoding="utf-8")
