import pytest

from clinicline.daemon.triage.answers import SafetyAnswer


@pytest.mark.parametrize(
    "text",
    [
        "No.",
        "Um, no, not at all.",
        "No, I don't think so",
        "No, I can wait",
        "No, actually I just need a refill",
        "no I just need a refill",
        "No, but I'd like an appointment",
        "I don't believe so",
        "Goodness no, she's breathing fine",
    ],
)
def test_an_everyday_no_is_a_no(shipped, text):
    assert shipped.rulebook.answers.read(text) is SafetyAnswer.NO


@pytest.mark.parametrize(
    "text", ["No. Yes!", "I'm afraid so", "Only a little", "Kind of", "No, it's getting worse"]
)
def test_a_hedge_that_admits_it_is_a_yes(shipped, text):
    assert shipped.rulebook.answers.read(text) is SafetyAnswer.YES


@pytest.mark.parametrize(
    "text",
    [
        "",
        "No idea",
        "I have no car",
        "I'm not going to answer that",
        "no i think so",
        "Maybe not",
    ],
)
def test_what_only_looks_like_a_no_is_none(shipped, text):
    assert shipped.rulebook.answers.read(text) is SafetyAnswer.UNCLEAR


@pytest.mark.parametrize(
    "text",
    [
        "No one cares",
        "I am not safe",
        "No I can't",
        "No, please hurry",
        "No, but I have a plan",
        "No, but I have the pills in my hand",
    ],
)
def test_a_no_that_tells_of_danger_is_a_yes(shipped, text):
    assert shipped.rulebook.answers.read(text) is SafetyAnswer.YES
