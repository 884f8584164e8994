"""Care calls to the demo clinic, typed, with the real scheduler on a clock of the test's own."""

from datetime import UTC, date, datetime, timedelta

from clinicline.daemon.care.enrolment import read_form
from clinicline.daemon.dialogue.care_order import CareOrder
from clinicline.daemon.gate.simulated_caller import (
    AssistantPrompt,
    Habits,
    OwnAnswer,
    SimulatedCaller,
)
from clinicline.daemon.records.types import CallRecord
from tests.support.chat import MONDAY, Chat

NINE = MONDAY.replace(tzinfo=UTC)
LONG_AGO = date(2025, 1, 1)
BORN = {"ruth": "March 14th, 1948", "james": "July 2nd, 1961", "thomas": "March 14th, 1948"}
USUAL = {"feeling": "Pretty well.", "mood": "Good.", "dose": "One tablet, once a day."}
SETTINGS = {
    "clinic": {"timezone": "UTC"},
    "outbound": {"dial_as": "sip:{number}@127.0.0.1"},
    "care": {"hours": dict.fromkeys(("mon", "tue", "wed", "thu", "fri"), "9-17")},
}


def rung(practice, who="james", now=MONDAY, order=None, **details):
    patient = practice.job_runner.practice.patient(f"demo-{who}")
    purpose = "reminder" if "visit" in details else "check_in"
    order = order or CareOrder(purpose, patient, **details)
    return Chat(practice.text_calls.call(practice.job_runner, now, sends=True).place(order))


def verified(practice, who="james", **options):
    return rung(practice, who, **options).say("Yes", BORN[who])


def answer(chat, until=None, **answers):
    """Each question by its name: as given, as usual, or with a no. A list is said in turn."""
    own = []
    for asking, words in (USUAL | {name: text for name, text in answers.items() if text}).items():
        first, *again = words if isinstance(words, list) else [words]
        own.append(OwnAnswer(asking, [first], again))
    patient = SimulatedCaller(habits=Habits(own, otherwise="No."))
    for _ in range(30):
        if chat.outcome or chat.asking == until:
            return chat
        chat.say(patient.reply(AssistantPrompt(chat.reply, chat.asking)).text)
    raise AssertionError(chat.everything)


def check_in(practice, week=0, who="james", **answers):
    return answer(verified(practice, who, now=MONDAY + timedelta(weeks=week)), **answers)


def enrol(practice, who="james", in_person=True, **changes):
    values = {"patient": f"demo-{who}", "number": "202-555-0111", "practitioner": "miller"}
    form = read_form(values | {"voice_consent": LONG_AGO, "care_consent": LONG_AGO} | changes)
    enroller = practice.back_office.enroller
    patient = enroller.patient(form.patient)
    with practice.store.engine.begin() as connection:
        return enroller.save(connection, patient, form, "joy", in_person=in_person)


def rings_out(practice, order, now):
    record = CallRecord(
        id=order.call_id,
        revision=1,
        caller="",
        config_digest="",
        events=[],
        transcript=[],
        started_at=now,
        ended_at=now,
        outcome="no_answer",
        direction="care",
    )
    practice.store.save(record)


def calls_over(practice, days, answers=lambda now: None, start=NINE):
    """When each was placed. `answers` gives whoever picks up, as a function of the chat."""
    placed = []
    now = start
    while now < start + timedelta(days):
        if order := practice.back_office.care_scheduler.claim_next(now):
            placed.append((now, order))
            if talk := answers(now):
                chat = rung(practice, now=now.replace(tzinfo=None), order=order)
                talk(chat)
                chat.call.hang_up()
            else:
                rings_out(practice, order, now)
            practice.back_office.care_scheduler.settle(now)
        now += timedelta(hours=1)
    return placed


def times(placed):
    return [f"{now:%a %d %H}" for now, _ in placed]


def finishes(chat):
    answer(chat.say("Yes", BORN["james"]))


def utc(text):
    return datetime.fromisoformat(f"{text}+00:00")
