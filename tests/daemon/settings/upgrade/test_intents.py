import copy
import tomllib

import pytest

from clinicline.daemon.settings.upgrade.editions import editions
from clinicline.daemon.settings.upgrade.files import carry
from clinicline.daemon.settings.upgrade.intents import carried_intents, lost_edits

FILE = "intents.toml"


@pytest.fixture(params=[0, -1], ids=["released", "with homophones"])
def old(request):
    return editions()[request.param][FILE].decode()


def test_nothing_is_left_of_an_unedited_file(old):
    data = tomllib.loads(old)
    assert (carried_intents(data), list(lost_edits(data))) == ({}, [])


def test_only_the_clinics_additions_are_left(old):
    data = tomllib.loads(old)
    data["not_names"].append("y'all")
    data.setdefault("homophones", []).append("Aron/Aaron")
    data["words"]["scan"] = ["dexa", "{relative} scan"]
    data["intent"]["book"]["keywords"].append("need a {scan}")
    moved = data["intent"]["book"]["examples"].pop()
    data["intent"]["other"]["examples"].append(moved)
    before = copy.deepcopy(data)
    carried = carried_intents(data)
    assert carried == {
        "not_names": ["y'all"],
        "homophones": ["Aron/Aaron"],
        "words": {"scan": ["dexa", "{relative} scan"], "relative": data["words"]["relative"]},
        "intent": {"book": {"keywords": ["need a {scan}"]}, "other": {"examples": [moved]}},
    }
    assert data == before
    assert carried_intents(carried) == carried
    assert moved in dict(lost_edits(data))["intent", "book", "examples"]


def test_a_mistake_is_left_for_the_schema_to_report():
    data = {"cues": 1, "intent": {"book": 2, "bok": {"examples": ["x"]}}, "words": 3, "extra": 4}
    assert carried_intents(data) == {key: data[key] for key in ("intent", "words", "extra")}


def test_the_file_keeps_the_clinics_comments_and_what_is_lost_is_named(old):
    own = old.replace("[cues]\nyes = [", '[cues]\nyes = [\n  "righto",')
    own = own.replace("relative = [", 'relative = ["abuela",')
    own = own.replace("examples = [", '# From a call in May.\nexamples = ["Pencil me in",', 1)
    new = b"# Your own wordings. There are no cues.\n"
    carried = carry({FILE: own.encode()}, {FILE: old.encode()}, {FILE: new})
    text = carried.files[FILE].decode()
    assert text.startswith(f"{new.decode()}\n# From a call in May.\n")
    assert tomllib.loads(text) == {
        "words": {"relative": ["abuela"]},
        "intent": {"book": {"examples": ["Pencil me in"]}},
    }
    assert [note.key for note in carried.notes] == ["cues.yes", "words.relative"]
    assert "righto" in carried.notes[0].detail
    assert not carry(carried.files, carried.baseline, {FILE: new}).changed
