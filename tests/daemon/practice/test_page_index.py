import threading
from dataclasses import replace

import numpy as np
import pytest

from clinicline.daemon.practice import page_index
from clinicline.daemon.practice.page_index import PageIndex
from clinicline.daemon.settings.content.pages import Passage
from clinicline.daemon.settings.hours import ClinicSettings
from clinicline.models.passage_encoder import PassageEncoder
from clinicline.models.vector_cache import VectorCache

PARKING = Passage("faq.txt", "Where do I park?", "Parking is free in the garage.")
PAYING = Passage("faq.txt", "Forms of payment", "We accept cash and all major credit cards.")
HOURS = Passage("faq.txt", "What are your hours?", "We are open weekdays from 8 AM to 5 PM.")
LAB = Passage("faq.txt", "Lab hours", "The lab is open from 7 AM to noon.")
PAGES = (PARKING, PAYING, HOURS, LAB)
CLINIC = ClinicSettings(hours={"weekdays": "9-17"})


@pytest.fixture
def index(library):
    index = PageIndex(library)
    index.update(PAGES)
    return index


def answer(index, question, clinic=CLINIC):
    found = index.answer(question, clinic)
    return found and found.passage


def test_a_question_gets_its_passage_or_none(index):
    assert answer(index, "Where can I leave my truck?") == PARKING
    assert answer(index, "Do y'all take Visa?") == PAYING
    assert answer(index, "Do you do acupuncture?") is None
    assert answer(index, " ") is None


def test_the_settings_are_the_only_source_of_the_clinics_hours(index):
    assert answer(index, "What are your hours?", ClinicSettings()) == HOURS
    assert answer(index, "What are your hours?") is None
    assert answer(index, "When does the lab close?") == LAB
    index.update((PARKING, LAB))
    assert answer(index, "What are your hours?") is None


def test_a_question_embeds_nothing_but_itself(library, monkeypatch):
    embedded = []
    vector = PassageEncoder.vector
    monkeypatch.setattr(
        PassageEncoder, "vector", lambda *args: embedded.append(args[1]) or vector(*args)
    )
    index = PageIndex(library)
    index.update(PAGES)
    embedded.clear()
    answer(index, "Is parking free?")
    assert embedded == ["Is parking free?"]


def test_while_an_edit_is_indexed_the_rest_is_answered_and_the_old_words_are_not(
    index, monkeypatch
):
    may_finish = threading.Event()
    search = page_index.PassageSearch
    monkeypatch.setattr(page_index, "PassageSearch", lambda *a: may_finish.wait(60) and search(*a))
    edited = (replace(PARKING, text="Parking costs two dollars."), PAYING)
    index.update_in_background(edited, 0)
    assert answer(index, "Where do I park?") is None
    assert answer(index, "Do you take credit cards?") == PAYING
    may_finish.set()
    index.update(edited)
    assert answer(index, "Where do I park?") == edited[0]


@pytest.mark.parametrize("is_damaged", [False, True])
def test_only_new_texts_are_embedded_unless_the_cache_is_damaged(tmp_path, is_damaged):
    embedded = []

    def embed(texts):
        embedded.extend(texts)
        return np.array([[len(text)] for text in texts])

    path = tmp_path / "vectors.sqlite"
    VectorCache(path).vectors("model", ["a", "bb"], embed)
    if is_damaged:
        path.write_text("not a database")
    embedded.clear()
    assert VectorCache(path).vectors("model", ["ccc", "a"], embed).tolist() == [[3], [1]]
    assert embedded == (["a", "ccc"] if is_damaged else ["ccc"])
