"""A complaint from same_day.toml: its red-flag question, a visit today, and its safety net.

The visit is an ordinary booking, whose reason and day are filled in here. `Turn.to_staff` sends
the caller to the nurse if that booking cannot be made.
"""

from datetime import date

from clinicline.daemon.dialogue.flows import dose_check
from clinicline.daemon.dialogue.flows.complaints import BOOKINGS
from clinicline.daemon.dialogue.flows.red_flag import RED_FLAG, next_to_ask
from clinicline.daemon.dialogue.state import SameDayCase, Task, Value
from clinicline.daemon.dialogue.turn import Turn
from clinicline.daemon.lang.en.dates import Days
from clinicline.daemon.triage.answers import SafetyAnswer


def _is_for_it(turn: Turn, case: SameDayCase, task: Task) -> bool:
    if task.flow == "reschedule":
        today = turn.now.date()
        return task.get("date") == Days(today, today) or "earlier" in task.shifts
    # "And book my physical" is not about a complaint that they have let pass.
    is_for_something_else = case.is_settled and "reason" in task.fields and not turn.state.placed
    return task.flow in BOOKINGS and not is_for_something_else


def _take_over(turn: Turn, case: SameDayCase, task: Task) -> None:
    """Makes a booking the complaint's own."""
    today = turn.now.date()
    case.task = task.number
    case.is_settled = False
    reason = task.get("reason") or ""
    complaint = case.reason or ", ".join(name.replace("_", " ") for name in case.complaints)
    if complaint not in reason and (not reason or task.fields["reason"].line != case.line):
        task.fields["reason"] = Value(", ".join(filter(None, (reason, complaint))), 1, case.line)
    if task.offers:
        return
    task.shifts = ()
    days = task.get("date")
    is_ruled_out = any(block.is_all_of(today) for block in turn.state.limits.blocks)
    if (not days or today in days) and not is_ruled_out:
        task.fields["date"] = Value(Days(today, today), 1, case.line)
    kinds = turn.script.schedule.visit
    if task.get("date") == Days(today, today):
        task.visit_type = next((n for n in kinds if kinds[n].may_use_holds), task.visit_type)


def _months_old(born: date, today: date) -> int:
    return 12 * (today.year - born.year) + today.month - born.month - (today.day < born.day)


def _is_too_young(turn: Turn, case: SameDayCase) -> bool:
    who = turn.state.identity
    if not who.verified:
        return False
    months = _months_old(who.patient.birth_date, turn.now.date())
    listed = turn.script.same_day.complaint
    return any(months < listed[name].youngest_months for name in case.complaints)


def _to_nurse_now(turn: Turn, case: SameDayCase, reason: str) -> None:
    if case.words not in turn.state.wants:
        turn.state.wants.append(case.words)
    dose_check.to_nurse(turn, reason)


def step(turn: Turn) -> bool:
    """Before the caller is identified. True if it has replied."""
    state = turn.state
    if not (case := state.same_day) or state.staff_unreachable:
        return False
    if warnings := case.warnings:
        is_admitted = SafetyAnswer.YES.value in warnings
        _to_nurse_now(turn, case, RED_FLAG if is_admitted else "red_flag_unanswered")
        return True
    if not case.task:
        if not (task := next((t for t in state.open if _is_for_it(turn, case, t)), None)):
            return False
        _take_over(turn, case, task)
    if case.is_settled:
        return False
    if _is_too_young(turn, case):
        _to_nurse_now(turn, case, "too_young")
        return True
    if name := next_to_ask(turn, case):
        turn.ask("triage", "yes_no", RED_FLAG, turn.script.same_day.complaint[name].question)
        return True
    if not (task := state.same_day_booking):
        turn.give_safety_net()
        if not any(each.number == case.task for each in state.finished):
            # They booked nothing, and may yet think again.
            case.task = 0
    elif task.flow == "new_patient" or not turn.settings.flows.is_on(task.flow):
        turn.to_staff(task.flow)
    return turn.has_replied
