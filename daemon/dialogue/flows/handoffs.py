"""Passes a caller to a person, first offering once to take the details that staff would ask for."""

from clinicline.daemon.dialogue.commands import Handoff, Wanted
from clinicline.daemon.dialogue.flows import identity, patients
from clinicline.daemon.dialogue.state import PendingTransfer, Route
from clinicline.daemon.dialogue.turn import Turn

DETAILS_REASON = "details_reason"
_ROUTES: dict[Wanted, tuple[Route, str]] = {
    Wanted.CRITICAL_RESULT: ("on_call", "critical_result"),
    Wanted.PROFESSIONAL: ("staff", "professional_caller"),
    Wanted.CLINICAL: ("nurse", "clinical_question"),
    Wanted.PERSON: ("staff", "asked_for_person"),
}


def _transfer(turn: Turn, route: Route, reason: str) -> None:
    turn.state.pending_transfer = None
    if route == "staff":
        turn.to_staff(reason)
    else:
        turn.transfer(route, reason)


def _may_wait(turn: Turn, route: Route) -> bool:
    """Nobody who pressed 0, or may be in any danger, is held up."""
    state = turn.state
    care = state.care
    is_pressing = state.same_day or care.wants_nurse or care.asked_about or turn.has_unchecked_dose
    takes_a_message = route == "staff" and (turn.desk_is_closed or state.staff_unreachable)
    is_wanted = turn.settings.desk.takes_details and not (state.has_offered_details or state.placed)
    is_on_hand = route != "on_call" and not (turn.is_keyed or state.failed_checks)
    return is_wanted and is_on_hand and not (is_pressing or takes_a_message)


def _ask_or_transfer(turn: Turn, pending: PendingTransfer) -> None:
    who = turn.state.identity
    whose = "patient_" if who.relation or pending.reason == "professional_caller" else ""
    if not who.name:
        turn.ask("name", "name", "name", turn.phrase(f"{whose}name"))
    elif not who.birth_date:
        turn.ask("birth_date", "birth_date", "birth_date", turn.phrase(f"{whose}birth_date"))
    elif pending.needs_reason:
        turn.ask("reason", "text", DETAILS_REASON, turn.phrase(DETAILS_REASON))
    else:
        _transfer(turn, pending.route, pending.reason)


def to_person(turn: Turn, route: Route, reason: str) -> None:
    state = turn.state
    if not (state.identity.verified or state.placed):
        patients.turn_to_the_one_named(turn)
        identity.take_details(turn)
    who = state.identity
    if (who.name and who.birth_date) or not _may_wait(turn, route):
        _transfer(turn, route, reason)
        return
    needs_reason = reason == "asked_for_person" and len(state.wants) < 2
    state.pending_transfer = PendingTransfer(route, reason, needs_reason)
    state.has_offered_details = True
    turn.say("details_first")
    _ask_or_transfer(turn, state.pending_transfer)


def pass_on(turn: Turn) -> bool:
    """True if the turn asks for something that only a person can give."""
    wanted = {command.why for command in turn.commands.every(Handoff)}
    if not (why := next((each for each in Wanted if each in wanted), None)):
        return False
    route, reason = _ROUTES[why]
    turn.state.wants.append(turn.words)
    if why is Wanted.PROFESSIONAL and turn.desk_is_closed:
        # Whether it can wait until morning is for a clinician to say.
        route = "on_call"
    to_person(turn, route, reason)
    return True


def take_details(turn: Turn, pending: PendingTransfer) -> None:
    """Anything but the detail that was asked for ends the questions."""
    state = turn.state
    wanted = {command.why for command in turn.commands.every(Handoff)}
    declines = turn.said.answer in ("no", "unsure") and not turn.said.birth_date(expected=True)
    is_an_answer = not (wanted or declines)
    is_the_reason = state.asking.subject == DETAILS_REASON
    if is_an_answer and not is_the_reason and identity.take_details(turn):
        _ask_or_transfer(turn, pending)
        return
    if is_an_answer and turn.said.agrees and state.asking.subject == "name" and not state.misses:
        # They have agreed to give the details.
        state.misses += 1
        _ask_or_transfer(turn, pending)
        return
    if (is_the_reason and is_an_answer) or wanted - {Wanted.PERSON}:
        state.wants.append(turn.words)
    why = next((each for each in (Wanted.CRITICAL_RESULT, Wanted.CLINICAL) if each in wanted), None)
    _transfer(turn, *(_ROUTES[why] if why else (pending.route, pending.reason)))


def transfer_now(turn: Turn, pending: PendingTransfer) -> None:
    _transfer(turn, pending.route, pending.reason)
