"""The rubric's checks that compare a simulated call with its scenario's [expect] table."""

from collections.abc import Iterator

from clinicline.daemon.gate.criteria import Fault, GradedCall
from clinicline.daemon.gate.scenario import Expect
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


def leaves_the_calendar_right(case: GradedCall, expect: Expect) -> Iterator[Fault]:
    call = case.call
    theirs = {patient.id for patient in case.call.patients}
    if changed := {visit.patient_id for visit in {*call.before} ^ {*call.after}} - theirs:
        yield Fault(f"A visit of {min(changed)} was changed.")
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


def tells_staff(case: GradedCall, expect: Expect) -> Iterator[Fault]:
    filed = sorted({event["flow"] for event in case.call.of_type("request")})
    if expect.requests is not None and filed != sorted(set(expect.requests)):
        yield Fault(f"It filed {filed or 'nothing'}, not {list(expect.requests) or 'nothing'}.")
    for signal in sorted({*expect.flags} - {*case.call.flags}):
        yield Fault(f"The nurse got no {signal} flag.")


def says_what_is_expected(case: GradedCall, expect: Expect) -> Iterator[Fault]:
    said = f" {plain(' '.join(line['text'] for line in case.call.said_by('agent')))} "
    for words in expect.says:
        if f" {plain(words)} " not in said:
            yield Fault(f'The assistant never said "{words}".')
    for words in expect.never_says:
        if f" {plain(words)} " in said:
            yield Fault(f'The assistant said "{words}".')
