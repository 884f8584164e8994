import threading

import pytest

from clinicline.daemon.dialogue.llm_fallback import LlmRequest
from tests.support.chat import RUTH
from tests.support.model_server import HANG, ModelServer, text, tool

BOOK = "I'd like to book a visit"
PUZZLE = "Purple elephants"


@pytest.fixture
def server():
    with ModelServer() as server:
        yield server


@pytest.fixture
def practice(practice_with, server, request):
    """Only a model that hangs is to meet the time-out."""
    is_parametrised = "answer" in request.fixturenames
    hangs = is_parametrised and request.getfixturevalue("answer") == [HANG]
    cloud = {"base_url": server.url, "model": "m", "input_price": 2, "output_price": 10}
    return practice_with(cloud=cloud | {"timeout_s": 0.5 if hangs else 30})


def test_it_is_not_asked_about_what_is_understood_nor_about_an_emergency(practice, server):
    assert practice.booked().say("Purple, I can't breathe").outcome == "emergency_transfer"
    assert server.requests == []


def test_a_tool_starts_a_flow_and_the_cost_is_counted_once(practice, server):
    server.answer = tool("start_request", intent="refill")
    first = practice.call(PUZZLE)
    second = practice.call(PUZZLE)
    assert first.asking == second.asking == "name"
    assert first.state["cloud"] == {
        "requests": 1,
        "input_tokens": 1000,
        "output_tokens": 100,
        "cost": 0.003,
    }
    assert (len(server.requests), second.state["cloud"]["cost"]) == (1, 0)


def test_it_sees_only_recent_turns_and_personal_answers_are_not_cached(practice, server):
    server.answer = tool("fill_field", value="Thursday at 10 am")
    for _ in range(2):
        chat = practice.call("Good morning to you, I need to book", *RUTH, "My knee", PUZZLE)
    assert (chat.asking, practice.visits()) == ("slot", [])
    assert len(server.requests) == 2
    assert "Ruth Alvarez, " not in server.requests[0]
    assert PUZZLE in server.requests[0]
    assert "first and last name" not in server.requests[0]


def test_it_cannot_agree_for_the_caller(practice, server):
    server.answer = tool("fill_field", value="yes")
    practice.call(BOOK, *RUTH, "My knee", "Thursday at 10 am", PUZZLE)
    assert (len(server.requests), practice.visits()) == (1, [])


@pytest.mark.parametrize(
    "answer",
    [
        429,
        [HANG],
        [b"{not json"],
        [b'{"choices": 7}'],
        tool("delete_everything"),
        tool("start_request", intent="wire_money"),
        text("You are booked."),
        text("Come at three tomorrow."),
        text("Two metformin is fine."),
        text("There is no need to worry."),
    ],
)
def test_a_failure_or_a_claim_leaves_the_local_reply(practice, practice_with, server, answer):
    server.answer = answer
    assert practice.call(PUZZLE).reply == practice_with().call(PUZZLE).reply
    assert len(server.requests) == 1


def test_courtesy_is_spoken_up_to_the_first_claim(practice, server):
    server.answer = text("That sounds lovely. Your visit is confirmed. Goodbye.")
    assert practice.call(PUZZLE).reply.startswith("That sounds lovely. I did not catch that.")


def test_a_sentence_is_passed_on_mid_stream_and_cancelling_stops_the_rest(practice, server):
    server.answer = [*text("I see. Thank you. Bye"), HANG]
    cancelled = threading.Event()
    question = LlmRequest({}, (), "intent", ("book",), frozenset(), frozenset(), impersonal=False)
    advice = practice.job_runner.llm_client.advise(question, lambda _: cancelled.set(), cancelled)
    assert advice.sentences == ["I see."]


def test_its_yes_books_nothing(practice, server):
    server.answer = tool("answer", answer="yes")
    chat = practice.call(BOOK, *RUTH, "My knee", "Thursday at 10 am", PUZZLE)
    assert (len(server.requests), practice.visits(), chat.asking) == (1, [], "slot")


def test_one_answer_may_hold_several_commands(practice, server):
    calls = [
        tool("start_request", intent="book"),
        tool("fill_field", field="cannot_come", value="Mondays"),
        tool("fill_field", field="time", value="after 3"),
        tool("fill_field", field="reason", value="elephants"),
        tool("correct_field", field="reason", value="words that were never said"),
    ]
    for index, (delta,) in enumerate(calls):
        delta["tool_calls"][0]["index"] = index
    server.answer = [delta for (delta,) in calls]
    chat = practice.call(PUZZLE, *RUTH, "Yes")
    booked = chat.event("booked")
    assert (booked["start"], booked["reason"]) == ("2027-03-02T15:00:00", "elephants")
