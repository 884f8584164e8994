"""Hears a complaint from same_day.toml, and decides whether the caller wants a visit for it."""

from clinicline.daemon.dialogue.commands import (
    Affirm,
    Ask,
    Deny,
    Handoff,
    Remark,
    SetPatient,
    StartFlow,
    Unclear,
)
from clinicline.daemon.dialogue.flows import patients
from clinicline.daemon.dialogue.nlu.utterance import LIKELY
from clinicline.daemon.dialogue.state import OPEN_QUESTIONS, SameDayCase
from clinicline.daemon.dialogue.turn import Turn
from clinicline.daemon.triage.answers import SafetyAnswer
from clinicline.daemon.triage.tagged_signs import own_account

BOOKINGS = ("book", "new_patient")
_FEW_WORDS = 3


def _visit_in_hand(turn: Turn) -> int:
    """The number of a booking, made on this call, at which one more complaint can be seen."""
    task = turn.state.last_visit
    if not (task and task.result) or patients.is_for_another(turn):
        return 0
    earlier = turn.state.same_day
    is_today = task.result.slot.start.date() == turn.now.date()
    return task.number if is_today or (earlier and earlier.task == task.number) else 0


def _may_tell_of_a_complaint(turn: Turn) -> bool:
    """The rash in an answer about allergies is none, and nor is a surname."""
    asking = turn.state.asking
    if turn.state.staff_unreachable:
        return False
    if asking.kind in ("name", "last_name"):
        return turn.said.word_count > _FEW_WORDS
    is_a_free_field = asking.kind == "text" and asking.subject in turn.script.flows.field
    return not is_a_free_field or asking.subject in ("reason", "message")


def _note_red_flags(turn: Turn, case: SameDayCase, text: str) -> None:
    for name in turn.language.complaints.flagged(text, case.complaints):
        case.answers[name] = SafetyAnswer.YES.value


def note(turn: Turn) -> bool:
    """Notes the complaints and red flags in this turn. True if there is a complaint to act on."""
    state = turn.state
    if not _may_tell_of_a_complaint(turn):
        return False
    text = own_account(turn.said.text) if state.placed else turn.said.text
    told = turn.language.complaints.told_of(text)
    case = state.same_day
    if case and case.is_settled and patients.is_for_another(turn):
        case = None
    if case:
        _note_red_flags(turn, case, text)
    if not told:
        return False
    if case and case.is_settled and not case.warnings:
        if not set(told) <= set(case.complaints):
            case = None
        elif case.task or not ("book" in turn.commands.flows or state.asking.subject == "reason"):
            return False
    if not case:
        named = turn.commands.first(SetPatient)
        reason = turn.commands.value("reason") or ""
        relation = named.relation if named else ""
        case = SameDayCase(turn.words, state.lines, reason, relation, _visit_in_hand(turn))
        state.same_day = case
    case.is_settled = False
    for name in told:
        if name not in case.complaints:
            case.complaints.append(name)
            turn.event("same_day", complaint=name)
    # "I'm pregnant" may have come with the request, before the complaint did.
    earlier = (
        []
        if patients.is_for_another(turn)
        else [*state.wants, *(task.words for task in state.open)]
    )
    for words in (*earlier, text):
        _note_red_flags(turn, case, words)
    return True


def _takes_up_the_invitation(turn: Turn, case: SameDayCase) -> bool:
    commands = turn.commands
    if case.invited_after != turn.state.lines - 1 or {*commands.flows} - {"book"}:
        return False
    is_a_yes = commands.has(Affirm) and not commands.remarks(Remark.MORE, Remark.GOODBYE)
    return is_a_yes or commands.has(StartFlow)


def hear(turn: Turn) -> bool:
    """True if the turn told of a complaint, or of a red flag."""
    state = turn.state
    commands = turn.commands
    told = note(turn)
    if not (case := state.same_day):
        return False
    if not told and _takes_up_the_invitation(turn, case):
        if not commands.has(StartFlow):
            commands.add(StartFlow("book"))
        if case.relation and not commands.has(SetPatient):
            commands.add(SetPatient(case.relation))
    elif not told:
        return bool(case.warnings)
    elif case.task and not state.open:
        # It can be seen at the visit that they have.
        commands.drop(lambda command: isinstance(command, StartFlow) and command.flow == "book")
    return True


def keep_the_words(turn: Turn) -> None:
    """For whoever gets the call or its request, even if the symptom leads to nothing."""
    state = turn.state
    if not turn.commands.has(StartFlow, Handoff) and state.asking.subject not in (
        "intent",
        "reason",
    ):
        state.wants.append(turn.words)


def suppose_a_visit(turn: Turn) -> None:
    """Whoever tells of a symptom, and asks for nothing, wants to be seen. They can say no."""
    state = turn.state
    commands = turn.commands
    case = state.same_day
    is_leaving = commands.has(Deny) or commands.remarks(Remark.GOODBYE)
    is_invited = state.asking.subject in OPEN_QUESTIONS and not state.open
    is_new = case and case.line == state.lines and not case.task
    is_new = is_new or (not case and commands.remarks(Remark.SYMPTOM) and not state.last_visit)
    is_for_it = state.asking.subject == "intent" or (is_new and not is_leaving)
    unclear = commands.first(Unclear)
    likeliest = unclear.between[0] if unclear and not commands.has(StartFlow) else ""
    if likeliest == "book" or (case and likeliest and likeliest not in ("cancel", "reschedule")):
        # The red-flag question must not wait for "Did you mean".
        commands.drop(lambda each: each is unclear)
    if case and likeliest == "new_patient":
        commands.add(StartFlow(likeliest, LIKELY))
    if is_invited and is_for_it and not commands.has(StartFlow, Handoff, Ask, Unclear):
        commands.add(StartFlow("book"))
    is_off = [
        flow for flow in commands.flows if flow in BOOKINGS and not turn.settings.flows.is_on(flow)
    ]
    if case and is_off and not commands.has(Handoff):
        # The question is still asked, before the caller is passed on.
        commands.drop(lambda command: isinstance(command, StartFlow))
        state.wants.append(case.words)
        turn.begin(is_off[0], turn.words)


def hear_on_a_care_call(turn: Turn) -> None:
    """An account of their week is no request, so a visit is only offered."""
    state = turn.state
    placed = state.placed
    if not (placed and note(turn) and state.same_day):
        return
    if turn.settings.flows.book and not (state.open or state.same_day.task):
        placed.offers.setdefault("book", state.same_day.words)


def is_owed_a_reply(turn: Turn) -> bool:
    """A complaint that comes with the goodbye keeps the call up for one more turn."""
    case = turn.state.same_day
    return bool(case and not case.is_settled and case.line == turn.state.lines)


def invite(turn: Turn) -> None:
    """Between requests, for a complaint that was only mentioned in passing."""
    state = turn.state
    if not (case := state.same_day) or case.is_settled:
        return
    if turn.settings.flows.book and not state.placed:
        turn.say("same_day_invitation")
        case.invited_after = state.lines
    turn.give_safety_net()
