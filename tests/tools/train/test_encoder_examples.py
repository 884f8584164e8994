import pytest

from clinicline.daemon.triage.words import plain
from clinicline.models.triage_encoder import MAX_TOKENS
from clinicline.tools.bench.corpus import rows
from clinicline.tools.train.encoder.examples import all_examples, read_marked
from clinicline.tools.train.encoder.mishear import misheard
from clinicline.tools.train.encoder.windows import Windows

LINE = "emergency | No [rash|denied], but he is [vomiting blood|! other]."
# A short sentence is written twice by chance.
_SENTENCE_WORDS = 8


@pytest.fixture
def example(tmp_path):
    (tmp_path / "a.txt").write_text(f"# A comment\n\n{LINE}\n")
    (only,) = read_marked(tmp_path / "a.txt")
    return only


def test_no_scoring_case_is_among_the_training_examples():
    trained = {plain(each.text) for each in all_examples()}
    names = ("scoring", "answers_scoring", "doses_scoring", "remarks_scoring")
    scored = {plain(row["text"]) for name in names for row in rows(name)}
    assert len(trained) > 15_000
    assert [text for text in trained & scored if len(text.split()) > _SENTENCE_WORDS] == []
    # Short ones, most of them ways to say no, coincide. docs/performance.md gives this count.
    assert len(trained & scored) <= 46


def test_a_bad_mark_is_named(tmp_path):
    (tmp_path / "a.txt").write_text("routine | I have [a cough|mlid]\n")
    with pytest.raises(ValueError, match=r"a\.txt, line 1: .*unknown tag"):
        list(read_marked(tmp_path / "a.txt"))


def test_a_mishearing_keeps_the_marks_unless_the_reason_is_lost(example):
    heard = misheard(example, "No rash, but he is vomiting blot.", is_whole=True)
    assert heard.line == "emergency | No [rash,|denied] but he is [vomiting blot.|! other]"
    assert misheard(example, "No rash, but he is at the club.", is_whole=True) is None


def test_a_window_that_stops_short_of_the_reason_is_not_taught_as_an_emergency(example, tmp_path):
    (tmp_path / "b.txt").write_text("routine | I need a form.\n")
    windows = Windows([example] * 200 + [*read_marked(tmp_path / "b.txt")], seed=0).epoch()
    for window in windows:
        has_reason = any("!" in (token.tags or ()) for token in window.tokens)
        assert len(window.tokens) <= MAX_TOKENS
        assert has_reason or "emergency" not in window.level
    assert {"emergency", "routine"} == {level for window in windows for level in window.level}
