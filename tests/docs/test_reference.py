"""The generated pages say what the code says."""

from pathlib import Path

import pytest

from clinicline.daemon.settings.routing import RouteSettings
from clinicline.daemon.settings.schema import Settings
from clinicline.tools.reference import commands, settings

REFERENCE = Path(__file__).parents[2] / "docs" / "reference"


@pytest.mark.parametrize(("name", "module"), [("settings", settings), ("commands", commands)])
def test_the_page_is_current(name, module):
    assert (REFERENCE / f"{name}.md").read_text() == module.page(), "Run `make docs`."


def test_the_page_does_not_depend_on_the_environment(monkeypatch):
    usual = settings.page()
    monkeypatch.setenv("CLINICLINE_CALLS__CAPACITY", "9")
    monkeypatch.setenv("XDG_CACHE_HOME", "/elsewhere")
    assert settings.page() == usual


def row(section, key):
    text = settings.page().partition(f"## [{section}]\n")[2].partition("\n## ")[0]
    (line,) = (line for line in text.splitlines() if line.startswith(f"| `{key}` |"))
    return line.removesuffix(" |").split(" | ")[2:]


@pytest.mark.parametrize(
    ("section", "key", "cells"),
    [
        ("calls", "capacity", ["whole number from 1 up to 200", "`6`", "reload"]),
        ("calls", "record", ["true or false", "`false`", "restart"]),
        ("triage", "mode", ['`"refer"` or `"bridge"`', '`"bridge"`', "reload"]),
        ("sip", "password", ["secret", '`""`', "restart"]),
        ("flows", "book", ["true or false", "`false`", "gate"]),
        ("judge", "timeout_s", ["number above 0 up to 300", "`30`", "reload"]),
    ],
)
def test_a_key_shows_its_values_its_default_and_how_it_is_applied(section, key, cells):
    assert row(section, key) == cells


def test_every_key_has_a_description():
    for name, section in Settings():
        model = RouteSettings if name == "routes" else type(section)
        assert settings.descriptions(model).keys() == model.model_fields.keys(), name
