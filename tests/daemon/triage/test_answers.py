import pytest

from clinicline.daemon.triage.answers import SafetyAnswer


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("No.", SafetyAnswer.NO),
        ("Um, no, not at all.", SafetyAnswer.NO),
        ("No. Yes!", SafetyAnswer.YES),
        ("No idea", SafetyAnswer.UNCLEAR),
        ("I have no car", SafetyAnswer.UNCLEAR),
        ("No, I don't think so", SafetyAnswer.UNCLEAR),
        ("", SafetyAnswer.UNCLEAR),
        ("no I just need a refill", SafetyAnswer.NO),
        ("No, but I'd like an appointment", SafetyAnswer.NO),
        ("No one cares", SafetyAnswer.UNCLEAR),
        ("I am not safe", SafetyAnswer.UNCLEAR),
        ("I'm not going to answer that", SafetyAnswer.UNCLEAR),
        ("No I can't", SafetyAnswer.UNCLEAR),
        ("No, please hurry", SafetyAnswer.UNCLEAR),
        ("No, but I have a plan", SafetyAnswer.UNCLEAR),
    ],
)
def test_only_a_clear_no_is_a_no(shipped, text, answer):
    assert shipped.rulebook.answers.read(text) is answer
