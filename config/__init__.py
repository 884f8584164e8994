"""The files that operators and clinicians edit, as shipped, and the one way to read them."""

import difflib
import re
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

SHIPPED = Path(__file__).parent
MAX_FILE_BYTES = 1_000_000

T = TypeVar("T")
S = TypeVar("S", bound=BaseModel)


class ConfigError(Exception):
    """A file is wrong. The message names the file, the key and the fix."""


class Section(BaseModel):
    """A table in a config file. A misspelt key is an error that suggests the right one."""

    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ConfigError(f"{path}: larger than {MAX_FILE_BYTES:,} bytes.")
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        raise ConfigError(f"{path}: no such file. `clinicline init DIR` writes one.") from None
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path}: not UTF-8 text. Save it as UTF-8.") from None


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except RecursionError:
        raise ConfigError(f"{path}: nested too deeply.") from None
    except tomllib.TOMLDecodeError as error:
        hint = 'Text goes in straight "quotes", lists in [brackets], and a key appears once.'
        raise ConfigError(f"{path}: {error}. {hint}") from None


def validated(model: type[BaseModel], build: Callable[[], T], origin: Callable[[str], object]) -> T:
    """Runs `build`, turning its complaints into a ConfigError. `origin` says where a key is set."""
    try:
        return build()
    except ValidationError as error:
        lines = []
        for problem in error.errors():
            parts = (f"[{p + 1}]" if isinstance(p, int) else f".{p}" for p in problem["loc"])
            key = "".join(parts).lstrip(".")
            lines.append(f"{origin(key)}: {key}{': ' if key else ''}{_advice(model, problem)}")
        raise ConfigError("\n".join(lines)) from None


def load_section(model: type[S], path: Path) -> S:
    return validated(model, lambda: model(**read_toml(path)), lambda _: path)


def _advice(model: type[BaseModel], problem: Mapping[str, Any]) -> str:
    if problem["type"] == "missing":
        return "missing. Add it."
    if problem["type"] != "extra_forbidden":
        return re.sub(r"^Value error, ", "", problem["msg"]).rstrip(".") + "."
    schema = model.model_json_schema()
    tables = [schema, *schema.get("$defs", {}).values()]
    known = {key for table in tables for key in table.get("properties", ())}
    key = str(problem["loc"][-1])
    if key in known:
        return "this key belongs in another section. Move it."
    close = difflib.get_close_matches(key.lower(), known, n=1)
    return f"unknown key. Did you mean {close[0]}?" if close else "unknown key. Remove it."
