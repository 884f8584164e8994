"""Side questions, second thoughts and doubts, at every point of a call."""

import pytest

from clinicline.daemon.dialogue.nlu.frame import Frame
from tests.support.chat import RUTH

CALLS = {
    "book": ("I'd like an appointment", *RUTH[:2], "My knee", "Friday at 9 am", "Yes"),
    "refill": ("I need a refill", *RUTH, "Lisinopril", "Yes"),
    "records": (
        "I need a copy of my records",
        *RUTH,
        "My X-ray",
        "I'll pick it up",
        "I'm not sure",
    ),
}
POINTS = [(flow, turns) for flow, lines in CALLS.items() for turns in range(1, len(lines))]
MUDDLE = "It's about Thursday"


@pytest.mark.parametrize(("flow", "turns"), POINTS)
def test_a_side_question_is_answered_and_the_flow_goes_on(practice, flow, turns):
    lines = CALLS[flow]
    chat = practice.call(*lines[:turns])
    asking = chat.asking
    assert "8 AM to 5 PM" in chat.say("Wait, what are your hours?").reply
    assert chat.asking == asking
    chat.say(*lines[turns:])
    assert [task["flow"] for task in chat.state["finished"]] == [flow]


@pytest.mark.parametrize(("flow", "turns"), POINTS)
def test_the_request_can_be_changed(practice, flow, turns):
    practice.booked()
    chat = practice.call(*CALLS[flow][:turns], "No, I want to cancel my appointment instead")
    answers = {"name": RUTH[0], "birth_date": RUTH[1], "confirm": "Yes"}
    while chat.asking in answers:
        chat.say(answers[chat.asking])
    assert (practice.visits(), chat.notes, chat.asking) == ([], [], "anything_else")


@pytest.mark.parametrize(
    "question",
    ["So I'm confirmed?", "No, that's all, but what time was that again?", "So I'm all set"],
)
def test_a_call_never_ends_on_a_question(practice, question):
    chat = practice.booked().say(question)
    assert (chat.outcome, "Thursday, March 4th, at 10 AM" in chat.reply) == (None, True)


def test_nothing_is_confirmed_that_was_only_offered(practice):
    chat = practice.call(*CALLS["book"][:-1], "So I'm confirmed?")
    assert ("Nothing has been booked" in chat.reply, chat.asking) == (True, "slot")


def test_a_question_with_no_answer_does_not_derail_the_request(practice):
    chat = practice.call(*CALLS["book"][:-1], "Yes. Do you sell crutches?")
    assert practice.visits() == ["Fri 05 09:00"]
    assert chat.say("Yes please").transfer == ("staff_transfer", "question_not_answered")


def test_unanswerable_questions_end_with_a_person(practice):
    chat = practice.booked()
    for thing in ("crutches", "umbrellas", "lottery tickets"):
        chat.say(f"Do you sell {thing}?")
    assert chat.transfer == ("staff_transfer", "question_not_answered")


@pytest.fixture
def unsure(practice, monkeypatch):
    """The model is made to waver over one sentence, so that retraining cannot change the test."""
    language = practice.text_calls.language
    read = language.read
    wavering = Frame({"cancel": 0.55, "reschedule": 0.45})
    monkeypatch.setattr(
        language,
        "read",
        lambda text, context: wavering if text == MUDDLE else read(text, context),
    )
    practice.booked()
    return practice.call(MUDDLE)


@pytest.mark.parametrize(
    ("answer", "flows"),
    [
        ("The first one", ["cancel"]),
        ("The second", ["reschedule"]),
        ("Move it", ["reschedule"]),
        ("I need a refill", ["refill"]),
        ("Neither", []),
        ("Yes", []),
    ],
)
def test_unsure_means_asking(unsure, answer, flows):
    assert unsure.reply == "Did you mean to cancel a visit, or to move a visit?"
    assert unsure.state["open"] == []
    assert [task["flow"] for task in unsure.say(answer).state["open"]] == flows
