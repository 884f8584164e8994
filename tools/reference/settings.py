"""The settings reference, from the schema's types, defaults, limits and attribute docstrings."""

import ast
import inspect
import itertools
import json
from collections.abc import Iterator
from typing import Any, get_args

import tomlkit
from pydantic import BaseModel

from clinicline.config import Section
from clinicline.daemon.settings.schema import RELOADED_CALL_KEYS, RELOADED_SECTIONS, Settings
from clinicline.daemon.settings.versions.content import GATED_SETTINGS
from clinicline.tools.reference.markdown import page_of, prose, table

_INTRODUCTION = """\
# Settings

This page lists every key of `clinicline.toml`. A key that the file leaves out has its default. \
Relative paths start from the config folder.

The environment variable `CLINICLINE_<SECTION>__<KEY>` overrides any key, with lists written as \
JSON. Keep a secret in a file of its own, named like `secrets/sip.password`. \
[Running Clinicline](../operations.md) explains both.

The last column says what makes a change take effect. *Reload* means `clinicline reload`, and \
*restart* means restarting the daemon. *Gate* means a reload until you promote your first \
version, and [a promotion](../gate.md) after that."""

# The code works this one out from the user's home folder.
_WRITTEN_DEFAULTS = {("models", "dir"): "~/.cache/clinicline/models"}
_TYPE_NAMES = {
    "boolean": "true or false",
    "integer": "whole number",
    "number": "number",
    "string": "text",
    "array": "list",
    "object": "table",
}
_FORMAT_NAMES = {"password": "secret", "path": "path", "uri": "URL"}


def descriptions(model: type[BaseModel]) -> dict[str, str]:
    """The string that follows each field in the source of the model and its parents."""
    found = {}
    for parent in reversed(model.__mro__):
        if not parent.__module__.startswith("clinicline."):
            continue
        match ast.parse(inspect.getsource(parent)).body:
            case [ast.ClassDef(body=statements)]:
                for pair in itertools.pairwise(statements):
                    match pair:
                        case ast.AnnAssign(ast.Name(key)), ast.Expr(ast.Constant(str(text))):
                            found[key] = prose(text)
    return found


def _values(schema: dict[str, Any]) -> str:
    """What a key accepts, from its JSON schema."""
    if "anyOf" in schema:
        return _values(schema["anyOf"][0])
    if "enum" in schema:
        *others, last = (f"`{json.dumps(choice)}`" for choice in schema["enum"])
        return f"{', '.join(others)} or {last}"
    words = [_FORMAT_NAMES.get(schema.get("format", ""), _TYPE_NAMES[schema["type"]])]
    limits = {"minimum": "from", "exclusiveMinimum": "above", "maximum": "up to"}
    for keyword, word in limits.items():
        if keyword in schema:
            words.append(f"{word} {schema[keyword]:g}")
    return " ".join(words)


def _as_toml(value: object) -> str:
    if isinstance(value, dict):
        inline = tomlkit.inline_table()
        inline.update(value)
        return inline.as_string()
    if isinstance(value, float):
        return f"{value:g}"
    return json.dumps("" if value is None else value)


def _applied_by(section: str, key: str) -> str:
    if section in GATED_SETTINGS:
        gated = GATED_SETTINGS[section]
        if gated is None or key in gated:
            return "gate"
    if section in RELOADED_SECTIONS or (section == "calls" and key in RELOADED_CALL_KEYS):
        return "reload"
    return "restart"


def _rows(section: str, model: type[Section]) -> Iterator[list[str]]:
    described = descriptions(model)
    schemas = model.model_json_schema()["properties"]
    for key, default in model().model_dump(mode="json", warnings=False).items():
        written = _as_toml(_WRITTEN_DEFAULTS.get((section, key), default))
        yield [
            f"`{key}`",
            described[key],
            _values(schemas[key]),
            f"`{written}`",
            _applied_by(section, key),
        ]


def page() -> str:
    """Raises KeyError for a section or a key that has no description."""
    described = descriptions(Settings)
    links = ", ".join(f"[{section}](#{section})" for section in sorted(Settings.model_fields))
    blocks = [_INTRODUCTION, f"The sections are {links}."]
    for section, field in Settings.model_fields.items():
        model = type(field.get_default(call_default_factory=True))
        if model is dict:
            # A table of tables, such as [routes.NAME].
            model = get_args(field.annotation)[1]
        header = ["Key", "Meaning", "Values", "Default", "Applied by"]
        blocks += [f"## [{section}]", described[section], table(header, _rows(section, model))]
    return page_of(blocks)
