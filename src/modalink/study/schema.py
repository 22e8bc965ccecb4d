"""Checking settings against a closed schema, in the user's terms, and filling in its defaults."""

from collections.abc import Iterator
from copy import deepcopy
from functools import cache
from typing import Any

from jsonschema import Draft202012Validator, ValidationError
from ruamel.yaml import YAML

from modalink.bundle import ROOT
from modalink.problems import InputError, suggestion

_TYPE_WORDS = {
    "array": "a list in [brackets]",
    "boolean": "true or false",
    "integer": "a whole number",
    "number": "a number",
    "object": "a block of keys",
    "string": "text",
}


@cache
def load_schema(name: str) -> dict[str, Any]:
    return YAML(typ="safe").load(ROOT / "workflow" / "schemas" / f"{name}.schema.yaml")


def validated(settings: Any, name: str) -> dict[str, Any]:
    """A copy of `settings` with every default filled in, or an InputError with all faults."""
    schema = load_schema(name)
    errors = Draft202012Validator(schema).iter_errors(settings)
    if problems := [message for error in errors for message in _explain(error)]:
        raise InputError(*problems)
    return _completed(deepcopy(settings), schema, schema.get("$defs", {}))


def _explain(error: ValidationError) -> Iterator[str]:
    place = "".join(f"{part}: " for part in error.absolute_path if not isinstance(part, int))
    found, expected = error.instance, error.validator_value
    match error.validator:
        case "additionalProperties":
            known = error.schema["properties"]
            for key in found.keys() - known.keys():
                yield f"{place}unknown key '{key}'. {suggestion(key, known)}"
        case "required":
            yield from (f"{place}'{key}' is missing." for key in expected if key not in found)
        case "enum":
            yield f"{place}'{found}' is not allowed. {suggestion(found, expected)}"
        case "const":
            yield f"{place}this release reads format {expected}, not {found}. Upgrade modalink."
        case "type":
            types = [expected] if isinstance(expected, str) else expected
            shown = "nothing" if found is None else repr(found)[:60]
            wanted = " or ".join(_TYPE_WORDS[name] for name in types)
            yield f"{place}expected {wanted}, found {shown}."
        case _:
            yield f"{place}{error.message}."


def _completed(value: Any, schema: dict[str, Any], definitions: dict[str, Any]) -> Any:
    definition = schema.get("$ref", "").rpartition("/")[2]
    if definition == "names":
        return [value] if isinstance(value, str) else [str(name) for name in value]
    if definition == "modality":
        definition = value["kind"]
    schema = definitions.get(definition, schema)
    if schema.get("type") == "integer":
        return int(value)
    if not isinstance(value, dict):
        return value
    known = schema.get("properties", {})
    defaults = {key: deepcopy(part["default"]) for key, part in known.items() if "default" in part}
    return {
        key: _completed(item, known.get(key, schema.get("additionalProperties")), definitions)
        for key, item in (defaults | value).items()
    }
