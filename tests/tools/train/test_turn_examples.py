import json
from pathlib import Path

import pytest

from clinicline.config import ConfigError
from clinicline.daemon.lang.example_turns import all_examples, read_examples
from clinicline.daemon.triage.words import bare
from clinicline.models.turn_labels import LABELS, TAGS

SCORING = Path(__file__).parents[3] / "tools/bench/cases/front_desk/scoring/calls.jsonl"
# Two writers may well both have "I need to cancel my appointment".
COMMON_WORDS = 8


def test_every_label_and_tag_has_examples():
    examples = all_examples("en")
    assert {label for each in examples for label in each.labels} >= {*LABELS}
    assert {piece.tag for each in examples for piece in each.pieces} == {*TAGS}


def test_the_scoring_calls_are_not_trained_on():
    trained = {bare(each.text) for each in all_examples("en")}
    openings = [bare(json.loads(line)["opening"]) for line in SCORING.read_text().splitlines()]
    shared = [text for text in openings if text in trained]
    assert max((len(text.split()) for text in shared), default=0) <= COMMON_WORDS
    assert len(shared) <= len(openings) // 20


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("## open: bok\nA visit", "bok is not a label"),
        ("## open: book\n[Friday|day]", "day is not a tag"),
        ("## open: yes no\nWell", "a turn has at most one answer"),
        ("## opening:\nWell", "'opening' is not a heading"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, text, problem):
    (path := tmp_path / "turns.txt").write_text(text)
    with pytest.raises(ConfigError, match=f"turns.txt:2: {problem}"):
        read_examples(path)
