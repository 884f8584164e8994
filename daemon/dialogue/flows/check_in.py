"""A check-in: its agenda from the template and from memory, and what each answer leads to."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from functools import partial

from clinicline.daemon.dialogue.care_order import CareCallState, PatientHistory, Promise, Query
from clinicline.daemon.dialogue.flows import dose_check, right_party
from clinicline.daemon.dialogue.jobs import JobFailed, ListAppointments, RecallHistory, Steps, ask
from clinicline.daemon.dialogue.nlg import spoken_forms
from clinicline.daemon.dialogue.nlu import check_in_answers
from clinicline.daemon.dialogue.turn import Turn
from clinicline.daemon.settings.content.care import CheckInQuestion

CHECK_IN = "check_in"
_MAX_DRUGS = 15
_SAYS_WHAT_WORDS = 4
_AS_NEEDED = re.compile(r"(?i)\b(?:as|when|if) (?:needed|required)\b|\bprn\b")
_READ_AS = {"open": "text", "scale": "text"}


def recollect(turn: Turn) -> Steps[PatientHistory]:
    """Only for the patient in person. The call goes on without it."""
    who = turn.state.identity
    if who.relation or who.caller_name or not turn.settings.flows.recall:
        return PatientHistory()
    try:
        return (yield from ask(RecallHistory(who.patient, turn.now)))
    except JobFailed:
        return PatientHistory()


def _about_a_promise(turn: Turn, name: str, promise: Promise) -> Steps[list[Query]]:
    key = f"promise_{promise.kind}"
    what = promise.what
    if promise.kind == "visit" and (start := datetime.fromisoformat(what)) > turn.now:
        try:
            visits = yield from ask(ListAppointments(turn.state.identity.patient.id, turn.now))
        except JobFailed:
            return []
        told = (
            spoken_forms.visit(v.slot, turn.script.schedule)
            for v in visits
            if v.slot.start == start
        )
        ahead = (right_party.phrase(turn, "promise_visit_ahead", what=visit) for visit in told)
        return [Query(name, text, only_tells=True) for text in ahead]
    if promise.kind == "visit":
        what = spoken_forms.month_and_day(datetime.fromisoformat(what).date())
    subject = f"{promise.kind.replace('_', ' ')} {what}".removeprefix("own ").strip()
    text = right_party.phrase(turn, key, what=what)
    ours = promise.kind in ("refill", "call_back")
    return [Query(name, text, subject, is_open=promise.kind == "own", blames_us=ours)]


def _about_medications(turn: Turn, name: str, question: CheckInQuestion) -> Iterator[Query]:
    for listed in turn.state.identity.patient.medications[:_MAX_DRUGS]:
        drug = turn.language.formulary.spoken(listed)
        if _AS_NEEDED.search(listed.directions):
            yield Query(name, right_party.phrase(turn, "as_needed", drug=drug), drug, is_open=True)
        else:
            yield Query(name, right_party.words(turn, question.ask, drug=drug), drug)


def plan(turn: Turn, placed: CareCallState) -> Steps[list[Query]]:
    care = turn.script.care.source
    past = yield from recollect(turn)
    agenda: list[Query] = []
    template = placed.order.template if placed.order.template in care.template else ""
    turn.event("check_in_began", template=(template := template or next(iter(care.template))))
    for name in care.template[template]:
        question = care.question[name]
        if question.kind == "medications":
            agenda += _about_medications(turn, name, question)
        elif question.kind == "topic":
            for topic in past.topics:
                text = right_party.words(turn, question.ask, topic=topic.spoken)
                agenda.append(Query(name, text, topic.spoken, topic))
        elif question.kind == "promises":
            for promise in past.promises:
                agenda += yield from _about_a_promise(turn, name, promise)
        else:
            agenda.append(Query(name, question.ask, is_open=question.kind == "open"))
    turn.speak(right_party.phrase(turn, CHECK_IN))
    return agenda


def ask_next(turn: Turn, placed: CareCallState, agenda: list[Query]) -> bool:
    """False when none is left."""
    while agenda:
        query = agenda[0]
        question = turn.script.care.source.question[query.name]
        if query.only_tells:
            turn.speak(query.text)
        if query.only_tells or (query.topic and query.topic.value in turn.state.care.symptoms):
            del agenda[0]
            continue
        text = query.text
        name = f"{query.name}_more" if query.is_more else query.name
        kind = "text" if query.is_open or query.is_more else _READ_AS.get(question.kind, "yes_no")
        if query.is_more and question.kind == "medications":
            kind = "digits"
        elif placed.tries and question.again:
            text = right_party.words(turn, question.again, drug=query.subject, topic=query.subject)
        turn.ask(name, kind, CHECK_IN, text)
        return True
    return False


def _read(turn: Turn, query: Query, question: CheckInQuestion) -> str:
    care = turn.script.care
    said = turn.said
    if query.is_open or query.is_more:
        return "told" if said.word_count else ""
    counts = question.kind == "medications" or question.signal == "fall"
    yes_or_no = partial(check_in_answers.yes_or_no, counts_something=counts)
    read = check_in_answers.on_the_scale if question.kind == "scale" else yes_or_no
    # If the recognisers disagree, it is asked again.
    answers = {read(care, query.name, reading.text) for reading in turn.readings} - {""}
    if question.kind == "needs" and not answers and said.word_count >= _SAYS_WHAT_WORDS:
        return "yes"
    return answers.pop() if len(answers) == 1 else ""


def take_answer(turn: Turn, placed: CareCallState, agenda: list[Query], *, is_met: bool) -> None:
    """`is_met` if these words have begun a request, or will lead to the offer of one."""
    query = agenda[0]
    said = turn.said
    question = turn.script.care.source.question[query.name]
    answer = _read(turn, query, question)
    if not (query.topic and answer == "no"):
        dose_check.note_symptoms(turn)
    if not answer and not placed.tries and not (is_met and question.kind == "needs"):
        # What they asked for comes first, and then the same question.
        placed.tries += not is_met
        return
    del agenda[0]
    placed.tries = 0
    more = answer == "yes" and bool(question.more)
    is_concern = answer in ("yes", "low") if question.kind != "promises" else False
    is_concern |= query.blames_us and answer == "no"
    facts: dict[str, object] = {}
    if question.kind == "medications" and not query.is_open:
        days = check_in_answers.days_missed(said.text, asked=query.is_more)
        facts["days"] = 0 if answer == "no" else days
        more = more and not days
    elif question.kind == "needs":
        more = more and not is_met and said.word_count < _SAYS_WHAT_WORDS
        is_concern = (is_concern or query.is_more) and not (is_met or more)
    if query.topic:
        facts["topic"] = [query.topic.signal, query.topic.value]
    if more:
        text = right_party.words(turn, question.more, drug=query.subject, topic=query.subject)
        agenda.insert(0, replace(query, text=text, is_more=True))
    turn.event(
        CHECK_IN,
        kind=question.kind,
        asked=query.text,
        about=question.about,
        subject=query.subject,
        answer=answer or "unclear",
        is_more=query.is_more,
        asks_for=question.signal,
        signal=question.signal
        if is_concern or (query.is_more and question.kind != "needs")
        else "",
        **facts,
    )
    if not (more or is_met):
        turn.speak(
            right_party.phrase(turn, "concern_noted" if is_concern or query.is_more else "noted")
        )
