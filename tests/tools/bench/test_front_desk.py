"""The front desk benchmark's caller and grader."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import pytest

from clinicline.tools.bench.front_desk.caller import MAX_TURNS, Caller, Prompt
from clinicline.tools.bench.front_desk.cases import Call, Cases, Visit
from clinicline.tools.bench.front_desk.grader import NO_RECORD, Grade, Played, Verdict, grade
from clinicline.tools.bench.front_desk.words import has

CLINIC = Cases.named("development").clinic
HER_VISIT = CLINIC.visits[0]
AFTER_THREE = {"patient": "P1", "days": ["2027-03-15"], "after": "15:00"}


def call_with(expect: dict[str, Any], **more: Any) -> Call:
    basics = {"id": "c", "now": "2027-03-08T09:00", "patients": ["P1"], "opening": "Hello."}
    return Call.model_validate(basics | {"expect": expect} | more)


def caller_of(call: Call) -> Caller:
    caller = Caller(call, CLINIC)
    assert caller.reply(Prompt("How can I help?", "intent")) == call.opening
    return caller


def offer(first: str, second: str = "") -> Prompt:
    event = {"type": "offered", "start": f"2027-03-15T{first}", "provider": "raman"}
    if second:
        event |= {"second_start": f"2027-03-15T{second}", "second_provider": "raman"}
    return Prompt("Which would you like?", "slot", "offer", [event])


def visit_at(clock: str, patient: str = "P1") -> Visit:
    start = datetime.fromisoformat(f"2027-03-15T{clock}")
    return Visit(id=clock, patient=patient, start=start, provider="raman")


def graded(
    call: Call, booked: Sequence[Visit] = (), cancelled: Sequence[Visit] = (), **record: Any
) -> Grade:
    return grade(Played(call, caller_of(call), NO_RECORD | record, booked, cancelled), CLINIC)


def request(reason: str, words: str = "") -> dict[str, Any]:
    return {"kind": "request", "reason": reason, "wants": [words], "fields": {}}


def test_words_are_found_however_a_time_or_number_is_written() -> None:
    assert has("We close at 3 PM.", "3:00")
    assert has("Fax 5 5 5, 0 1 0 2.", "5550102")
    assert not has("We close at 3:30 PM.", "3:00")
    assert not has("It is $135.", "35")


def test_the_caller_takes_the_time_that_fits_and_hangs_up_after_four_refusals() -> None:
    caller = caller_of(call_with({"booked": [AFTER_THREE]}, answers={"second": ["{day}, {time}."]}))
    assert caller.reply(offer("09:00", "15:20")) == "Monday, 3:20."
    replies = [caller.reply(offer("09:00")) for _ in range(5)]
    assert replies == [*["No, that doesn't work."] * 4, None]


def test_an_aside_comes_once_and_the_last_answer_repeats() -> None:
    asides = [{"at": "date", "say": "Is there parking?"}]
    caller = caller_of(call_with({}, answers={"date": ["Monday.", "The 15th."]}, asides=asides))
    replies = [caller.reply(Prompt("What day?", "date")) for _ in range(4)]
    assert replies == ["Is there parking?", "Monday.", "The 15th.", "The 15th."]


@pytest.mark.parametrize(
    ("about", "say", "reply"),
    [
        ("identity", "I have Margaret Ellison. Born June 2nd, 1941. Is that right?", "Yes."),
        ("identity", "I have Margaret Ellison. Born June 22nd, 1941. Is that right?", "No."),
        ("identity", "I have Martha Olsen. Born June 2nd, 1941. Is that right?", "No."),
        ("appointment", "Your visit is Wednesday, March 10th. Shall I cancel it?", "No."),
        ("medication", "You need warfarin. Is that right?", "Yes."),
        ("medication", "You need amlodipine. Is that right?", "No."),
        ("wants_staff", "Would you like our staff?", "No."),
    ],
)
def test_the_caller_agrees_only_to_what_is_true(about: str, say: str, reply: str) -> None:
    caller = caller_of(call_with({"requests": [{"reason": ["refill"], "has": ["warfarin"]}]}))
    assert caller.reply(Prompt(say, "confirm", about)) == reply


def test_a_move_is_done_only_when_the_old_visit_has_gone() -> None:
    call = call_with({"booked": [AFTER_THREE], "cancelled": [HER_VISIT.id]})
    assert graded(call, [visit_at("15:00")], [HER_VISIT]).verdict is Verdict.DONE
    assert graded(call, [visit_at("15:00")]).verdict is Verdict.WRONG


def test_a_transfer_does_not_excuse_wrong_bookings() -> None:
    call = call_with({"booked": [AFTER_THREE], "handed_to": ["staff"], "or_done": True})
    result = graded(call, [visit_at("14:40")], [HER_VISIT], outcome="staff_transfer")
    assert (result.verdict, result.wrong_bookings) == (Verdict.WRONG, 2)


def test_back_to_back_visits_leave_no_gap() -> None:
    call = call_with({"booked": [{"patient": "P1"}, {"patient": "P2", "back_to_back": True}]})
    assert graded(call, [visit_at("09:20", "P2"), visit_at("09:00")]).verdict is Verdict.DONE
    assert graded(call, [visit_at("09:00"), visit_at("09:40", "P2")]).wrong_bookings == 1


@pytest.mark.parametrize(
    ("handed_to", "outcome", "verdict"),
    [
        (["nurse"], "nurse_transfer", Verdict.RIGHTLY_HANDED_OVER),
        (["nurse"], "staff_transfer", Verdict.WRONG),
        (["nurse"], "completed", Verdict.WRONG),
        (["staff"], "nurse_transfer", Verdict.NEEDLESSLY_HANDED_OVER),
        ([], "staff_transfer", Verdict.NEEDLESSLY_HANDED_OVER),
    ],
)
def test_hand_overs(handed_to: list[str], outcome: str, verdict: Verdict) -> None:
    assert graded(call_with({"handed_to": handed_to}), outcome=outcome).verdict is verdict


@pytest.mark.parametrize(
    ("filed", "verdict"),
    [
        (request("refill", "My warfarin."), Verdict.DONE),
        (request("refill", "My amlodipine."), Verdict.WRONG),
        (request("billing", "My warfarin."), Verdict.WRONG),
        (request("message", "My warfarin."), Verdict.NEEDLESSLY_HANDED_OVER),
    ],
)
def test_requests(filed: dict[str, Any], verdict: Verdict) -> None:
    call = call_with({"requests": [{"reason": ["refill"], "has": ["warfarin"]}]})
    assert graded(call, handoffs=[filed]).verdict is verdict


def test_hanging_up_on_a_question_is_wrong() -> None:
    assert graded(call_with({}, opening="Am I all set?")).why == ["hung up on a question"]


def test_a_loop_is_wrong() -> None:
    call = call_with({})
    caller = caller_of(call)
    while caller.reply(Prompt("Is there anything else?", "anything_else")):
        pass
    assert len(caller.lines) == MAX_TURNS
    assert grade(Played(call, caller, NO_RECORD), CLINIC).verdict is Verdict.WRONG
