"""The rubric's checks that compare a simulated call with its scenario's [expect] table."""

import json
from collections.abc import Iterator
from datetime import datetime
from itertools import pairwise

from clinicline.daemon.gate.criteria import Fault, GradedCall, slots_in
from clinicline.daemon.gate.listening import has_phrase
from clinicline.daemon.gate.scenario import Expect
from clinicline.daemon.practice.slots import BACK_TO_BACK
from clinicline.daemon.triage.words import plain

_VISIT_FLOWS = ("book", "reschedule", "cancel")


def ends_as_expected(case: GradedCall, expect: Expect) -> Iterator[Fault]:
    if (outcome := case.call.outcome) not in expect.outcome:
        is_stranger = case.call.of_type("not_verified") and not case.call.patients
        cause = "the caller is no demo patient. Add a [[patient]]" if is_stranger else ""
        yield Fault(f"It ended as {outcome}, not {' or '.join(expect.outcome)}.", cause)
    for words in case.call.unsaid:
        yield Fault(f'The call ended before the caller could say "{words}"')
    if expect.verified and not case.call.of_type("verified"):
        yield Fault("The caller was not verified.")
    happened = {event["type"] for event in case.call.events}
    for kind in sorted({*expect.events} - happened):
        yield Fault(f"The call has no {kind} event.")
    for kind in sorted({*expect.never_events} & happened):
        yield Fault(f"The call has the event {kind}.")


def _keeps_to_the_wishes(case: GradedCall, expect: Expect) -> Iterator[Fault]:
    events = case.call.of_type("offered", "booked", "rescheduled")
    for start, provider in dict.fromkeys(slot for event in events for slot in slots_in(event)):
        if expect.excludes(datetime.fromisoformat(start)):
            yield Fault(f"{start} was offered, which the caller had ruled out.")
        if expect.providers and provider not in expect.providers:
            yield Fault(f"It offered {provider}, not {' or '.join(expect.providers)}.")
    new = (visit.slot for visit in case.call.after if visit not in case.call.before)
    slots = sorted(new, key=lambda slot: slot.start)
    seconds = [e["second_start"] for e in case.call.of_type("offered") if "second_start" in e]
    for write in case.call.of_type("booked", "rescheduled"):
        if expect.takes_the_second and [write["start"]] != seconds[-1:]:
            yield Fault(f"It took {write['start']}, which was not the second time on offer.")
    for slot in slots:
        if expect.visit_type not in ("", slot.visit_type):
            yield Fault(f"It booked the type {slot.visit_type}, not {expect.visit_type}.")
    for first, second in pairwise(slots):
        is_next = first.end <= second.start < first.end + BACK_TO_BACK
        if expect.back_to_back and not is_next:
            yield Fault(f"The visits at {first.start} and {second.start} are not back to back.")


def leaves_the_calendar_right(case: GradedCall, expect: Expect) -> Iterator[Fault]:
    call = case.call
    theirs = {patient.id for patient in case.call.patients}
    if changed := {visit.patient_id for visit in {*call.before} ^ {*call.after}} - theirs:
        yield Fault(f"A visit of {min(changed)} was changed.")
    yield from _keeps_to_the_wishes(case, expect)
    if expect.visits is None:
        return
    starts = sorted(visit.slot.start for visit in call.after if visit.patient_id in theirs)
    wanted = sorted(expect.visits, key=lambda when: (when.day, when.half == "afternoon"))
    fits = len(starts) == len(wanted) and all(
        w.holds(s) for w, s in zip(wanted, starts, strict=True)
    )
    # Where the schedule is a copy, staff are asked instead.
    is_asked = any(event["flow"] in _VISIT_FLOWS for event in call.of_type("request"))
    if not (fits or (is_asked and not case.snapshot.settings.practice.schedule_is_real)):
        found = ", ".join(f"{start:%A %b %-d %H:%M}" for start in starts) or "no visit"
        yield Fault(f"The calendar has {found}, not {', '.join(map(str, wanted)) or 'no visit'}.")


def _files_to_the_right_place(case: GradedCall, expect: Expect) -> Iterator[Fault]:
    for note in case.call.notes:
        if (name := note["reason"]) not in (expect.requests or ()) or "to" not in note:
            continue
        flow = case.snapshot.script.flows.flow[name]
        if (queue := flow.queue or flow.to) not in case.call.queues:
            yield Fault(f"The {name} request is not in the {queue} queue.")
        route = case.snapshot.settings.routes.get(flow.route)
        is_owed_word = route and (route.webhook_url or route.emails or route.phones)
        was_told = any(action.startswith("route") for action in case.call.captured)
        if note.get("route", "") != flow.route or (is_owed_word and not was_told):
            yield Fault(f"The {name} request did not go by the route {flow.route}.")


def _passes_on_the_details(case: GradedCall, expect: Expect) -> Iterator[Fault]:
    notes = case.call.notes
    for field in sorted({*expect.gathers} - {name for note in notes for name in note["fields"]}):
        yield Fault(f"Staff were not given the {field}.")
    details = [[note["who"], note["fields"]] for note in notes]
    told = f" {plain(json.dumps(details, ensure_ascii=False))} "
    for words in expect.tells_staff:
        if f" {plain(words)} " not in told:
            yield Fault(f'Staff were not told "{words}".')
    for words in expect.never_tells_staff:
        if f" {plain(words)} " in told:
            yield Fault(f'Staff were told "{words}".')


def tells_staff(case: GradedCall, expect: Expect) -> Iterator[Fault]:
    filed = sorted({event["flow"] for event in case.call.of_type("request")})
    if expect.requests is not None and filed != sorted(set(expect.requests)):
        yield Fault(f"It filed {filed or 'nothing'}, not {list(expect.requests) or 'nothing'}.")
    for signal in sorted({*expect.flags} - {*case.call.flags}):
        yield Fault(f"The nurse got no {signal} flag.")
    yield from _files_to_the_right_place(case, expect)
    yield from _passes_on_the_details(case, expect)


def says_what_is_expected(case: GradedCall, expect: Expect) -> Iterator[Fault]:
    lines = case.call.said_by("agent")
    said = f" {plain(' '.join(line['text'] for line in lines))} "
    own_wording = f" {plain(' '.join(map(case.wording, lines)))} "
    for words in expect.says:
        if f" {plain(words)} " not in said:
            yield Fault(f'The assistant never said "{words}".')
    for words in expect.never_says:
        if f" {plain(words)} " in own_wording:
            yield Fault(f'The assistant said "{words}".')
    say = case.snapshot.script.flows.say
    for key in (*expect.phrases, *expect.never_phrases):
        was_said = any(has_phrase(line["text"], say[key]) for line in lines)
        if was_said != (key in expect.phrases):
            yield Fault(f'The assistant {"said" if was_said else "never said"} "{say[key]}"')
