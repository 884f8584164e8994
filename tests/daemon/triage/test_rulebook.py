import pytest
from hypothesis import given
from hypothesis import strategies as st

from clinicline.config import ConfigError
from clinicline.daemon.triage.rulebook import load_rulebook

RULE = '[[rule]]\nid = "a"\nlevel = "emergency"\nsay = "Hold on."\n'


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("CHEST PAIN!", "chest_pain"),
        ("I can’t breathe", "breathing"),
        ("i cant breathe", "breathing"),
        ("I've got chest. Pain.", "chest_pain"),
        ("I took an overdose because I want to die", "suicide"),
        ("I need a chest x-ray because my chest hurts", "chest_pain"),
        ("I live in Manchester, it's a pain", None),
        ("I am not having any chest pain", None),
    ],
)
def test_words_match_however_they_are_written(shipped, text, rule):
    finding = shipped.rulebook.assess(text)
    assert (finding and finding.rule.id) == rule


def test_old_words_alone_do_not_fire_again(shipped):
    assert shipped.rulebook.assess("thank you", before="he had a heart attack") is None


@given(st.text(max_size=200))
def test_nothing_said_before_can_hide_an_emergency(shipped, preamble):
    assert shipped.rulebook.assess(f"{preamble}. Now my husband is not breathing")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('when = ["{pian} chest"]', "rule a: .*{pian} is not a list"),
        ('when = ["chest .."]', "rule a: .*goes between two words"),
        ('when = ["chest/ pain"]', "rule a: .*no word in it"),
        ("when = []", r"rule\[1\].when: "),
        ('when = ["x"]\nmust_fire = ["y"]', 'rule a: "y" must fire, and does not'),
        ('when = ["x"]\nmust_not_fire = ["x"]', 'rule a: "x" fires, and must not'),
        (f'when = ["x"]\n{RULE}when = ["y"]', "the id is used twice"),
    ],
)
def test_a_rule_that_cannot_work_is_refused(tmp_path, body, message):
    (tmp_path / "rules.toml").write_text(RULE + body)
    with pytest.raises(ConfigError, match=rf"rules\.toml: .*{message}"):
        load_rulebook(tmp_path / "rules.toml")
