"""Removing a line from a file that `init` writes changes nothing.

To add a key, give it a line in config/clinicline.toml with its default, `# key = default`, and
put any example in the sentence above it.
"""

import re
import tomllib

import pytest
from pydantic import BaseModel

from clinicline.config import SHIPPED, load_section, read_toml
from clinicline.daemon.settings.content.care import CareFile
from clinicline.daemon.settings.content.drugs import DrugFile, SymptomFile
from clinicline.daemon.settings.content.flows import FlowFile
from clinicline.daemon.settings.content.intents import IntentFile
from clinicline.daemon.settings.content.listeners import load_listeners
from clinicline.daemon.settings.content.memory import MemoryFile, TrendFile
from clinicline.daemon.settings.content.notices import NoticeFile
from clinicline.daemon.settings.content.outbound import LineFile, TaskFile
from clinicline.daemon.settings.content.recipe import Element, Recipe
from clinicline.daemon.settings.content.schedule import Provider, Schedule
from clinicline.daemon.settings.schema import Settings
from clinicline.daemon.triage.complaints import SameDayFile
from clinicline.daemon.triage.schema import RuleFile
from clinicline.tools.admin.config_folder import write_config_folder

MODELS = {
    "care.toml": CareFile,
    "drugs.toml": DrugFile,
    "flows.toml": FlowFile,
    "intents.toml": IntentFile,
    "line.toml": LineFile,
    "memory.toml": MemoryFile,
    "notices.toml": NoticeFile,
    "recipe.toml": Recipe,
    "rules.toml": RuleFile,
    "same_day.toml": SameDayFile,
    "schedule.toml": Schedule,
    "symptoms.toml": SymptomFile,
    "tasks.toml": TaskFile,
    "trends.toml": TrendFile,
}
# The keys of [routes] are names that the clinic chooses.
SECTIONS = [(section, values) for section, values in Settings() if section != "routes"]
KEYS = [(section, key) for section, values in SECTIONS for key in type(values).model_fields]


def uncommented(name):
    text = (SHIPPED / name).read_text()
    return tomllib.loads(re.sub(r"(?m)^#\s*(?=[\w.-]+ *=|\[[\w.]+\]$)", "", text))


@pytest.fixture
def template(monkeypatch):
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.delenv("CLINICLINE_MODELS__DIR", raising=False)
    return uncommented("clinicline.toml")


def test_the_template_shows_every_key(template):
    assert {(section, key) for section in template for key in template[section]} == set(KEYS)


def test_every_value_in_the_template_is_the_default(template):
    written = Settings(**template).anchored(SHIPPED)
    assert written.model_dump() == Settings().anchored(SHIPPED).model_dump()


def test_the_example_provider_shows_every_key_with_its_default():
    (shown,) = uncommented("schedule.toml")["provider"].values()
    assert shown.keys() == Provider.model_fields.keys()
    least = Provider(name=shown["name"], hours=shown["hours"])
    assert Provider(**shown).model_dump() == least.model_dump()


def is_content(value):
    """Lists of words, tables of entries and parts of a page. What is removed from them is gone."""
    is_words = isinstance(value, tuple) and all(isinstance(each, str) for each in value)
    return is_words or isinstance(value, dict | Element)


def mismatches(loaded):
    for key, field in type(loaded).model_fields.items():
        value = getattr(loaded, key)
        if is_content(value):
            continue
        if isinstance(value, BaseModel):
            yield from mismatches(value)
        elif not field.is_required() and value != field.get_default(call_default_factory=True):
            yield key


def test_no_file_that_init_writes_is_left_out(tmp_path):
    write_config_folder(tmp_path, demo=False)
    written = {path.name for path in tmp_path.glob("*.toml")}
    # phrases.toml is read over the shipped file, and has no defaults in code.
    assert written == {*MODELS, "clinicline.toml", "phrases.toml"}


@pytest.mark.parametrize("name", MODELS)
def test_every_setting_in_the_other_files_is_the_default(name):
    assert list(mismatches(load_section(MODELS[name], SHIPPED / name))) == []


def test_a_flow_that_loses_a_line_stays_as_shipped():
    whole = load_section(FlowFile, SHIPPED / "flows.toml")
    bare = read_toml(SHIPPED / "flows.toml") | {"flow": {name: {} for name in whole.flow}}
    assert FlowFile(**bare).flow == whole.flow
    assert (whole.flow["refill"].verify, whole.flow["refill"].to) == (True, "nurse")


def test_a_listener_that_loses_its_thresholds_stays_as_shipped(tmp_path):
    write_config_folder(tmp_path, demo=False)
    for path in (tmp_path / "listeners").glob("*.toml"):
        path.write_text(re.sub(r"(?m)^(?:enabled|sure|likely) = .*", "", path.read_text()))
    rules = load_section(RuleFile, SHIPPED / "rules.toml")
    assert load_listeners(tmp_path, rules) == load_listeners(None, rules)
