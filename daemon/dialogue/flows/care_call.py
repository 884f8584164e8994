"""A care call once the patient is verified: a check-in or a reminder, and what they ask for."""

from dataclasses import replace

from clinicline.daemon.dialogue.care_order import CareCallState, CareStage, FreedSlot
from clinicline.daemon.dialogue.commands import (
    Affirm,
    Ask,
    Command,
    Deny,
    Handoff,
    SetPatient,
    SetSlot,
    StartFlow,
    Wanted,
)
from clinicline.daemon.dialogue.flows import (
    appointments,
    check_in,
    handoffs,
    questions,
    requests,
    right_party,
    wishes,
)
from clinicline.daemon.dialogue.jobs import Steps
from clinicline.daemon.dialogue.nlg import spoken_forms
from clinicline.daemon.dialogue.nlu import check_in_answers, slots
from clinicline.daemon.dialogue.nlu.utterance import Utterance
from clinicline.daemon.dialogue.state import Offer, Value
from clinicline.daemon.dialogue.turn import Turn
from clinicline.daemon.lang.en.dates import Days
from clinicline.daemon.lang.templates import sentences

TELL_CAREGIVER = "tell_caregiver"
_OFFER = "offer_help"
_REMINDER = "reminder"
SUBJECTS = (check_in.CHECK_IN, _OFFER, _REMINDER)
_OFFERED = ("book", "refill", "reschedule", "cancel")
_GOODBYE_WORDS = 10
_HINTED = 0.7


def _start(turn: Turn, placed: CareCallState, flow: str, words: str = "") -> None:
    """`words` are those that hinted at it, some turns ago."""
    commands = turn.commands
    if words:
        earlier = Utterance(words, turn.now.date(), turn.language)
        for name, parse in slots.parsers(None):
            if name not in commands.slots and (value := parse(earlier)):
                commands.add(SetSlot(name, Value(value, _HINTED, turn.state.lines)))
    # The call is the patient's own, whoever comes into their story.
    commands.drop(lambda command: isinstance(command, SetPatient))
    wishes.note_limits(turn)
    task = requests.start(turn, StartFlow(flow), words)
    visit = placed.order.visit
    if task and visit and flow in ("reschedule", "cancel"):
        task.fields["appointment"] = Value(visit, 1, 0, confirmed=flow == "reschedule")


def tells_caregiver(turn: Turn) -> bool:
    """True if they asked for that. The office decides whether it is safe."""
    said = turn.said.text.lower()
    if not turn.state.identity.verified or TELL_CAREGIVER not in turn.script.care.cues(said):
        return False
    kin = [word for word in turn.script.care.source.words["kin"] if f"my {word}" in said]
    everyone = bool({"family", "kids", "caregiver"} & {*kin})
    named = [
        contact
        for contact in turn.state.identity.patient.contacts
        if everyone or contact.relation in kin or contact.given_name.lower() in said
    ]
    if not (kin or named):
        return False
    allowed = [contact for contact in named if contact.may_notify]
    turn.event(TELL_CAREGIVER, names=[contact.name for contact in allowed])
    names = " and ".join(contact.given_name for contact in allowed)
    turn.speak(right_party.phrase(turn, "caregiver_asked" if names else "no_caregiver", name=names))
    return True


def _keep_real_requests(turn: Turn, *, invited: bool) -> None:
    """An account of their week is not a request, whatever it mentions."""
    is_asked = invited or turn.said.asks

    def is_only_a_story(command: Command) -> bool:
        if isinstance(command, StartFlow):
            return command.flow not in _OFFERED and not is_asked
        if isinstance(command, Handoff):
            return command.why is not Wanted.PERSON and not (
                is_asked and command.why is Wanted.CLINICAL
            )
        return isinstance(command, Ask) and not (invited or "?" in turn.said.text)

    turn.commands.drop(is_only_a_story)


def _on_check_in(turn: Turn, placed: CareCallState) -> Steps[None]:
    assert placed.agenda
    said = turn.said
    commands = turn.commands
    care = turn.script.care
    invited = care.source.question[placed.agenda[0].name].kind == "needs"
    _keep_real_requests(turn, invited=invited)
    if handoffs.pass_on(turn):
        return
    if "bad_time" in care.cues(said.text) and said.word_count <= _GOODBYE_WORDS and not invited:
        right_party.end(turn, placed, "unfinished", "bad_time")
        return
    if is_told := tells_caregiver(turn):
        commands.drop(lambda command: isinstance(command, StartFlow) and command.flow == "message")
    is_met = is_told or commands.has(StartFlow, Ask)
    only_asks = said.asks and said.answer == "none" and len(sentences(said.text)) == 1
    if not (is_met and only_asks and not invited):
        check_in.take_answer(turn, placed, placed.agenda, is_met=is_met)
    for question in commands.every(Ask):
        yield from questions.answer(turn, question)
    for flow in commands.flows:
        if turn.state.outcome:
            return
        if invited or said.asks:
            _start(turn, placed, flow)
        elif turn.settings.flows.is_on(flow):
            placed.offers[flow] = turn.words


def _on_offer(turn: Turn, placed: CareCallState) -> None:
    flow, words = next(iter(placed.offers.items()))
    agrees = turn.confirms
    is_asked_for = flow in turn.commands.flows or (
        flow != "refill" and "date" in turn.commands.slots
    )
    if agrees is None and not placed.tries and not is_asked_for:
        placed.tries += 1
        turn.say("yes_or_no")
        return
    del placed.offers[flow]
    placed.tries = 0
    if agrees or (agrees is None and is_asked_for):
        _start(turn, placed, flow, words)
    elif flow == "reschedule" and placed.order.visit:
        _start(turn, placed, "cancel")


def _on_reminder(turn: Turn, placed: CareCallState) -> None:
    commands = turn.commands
    answer = check_in_answers.yes_or_no(turn.script.care, _REMINDER, turn.said.text)
    if "reschedule" in commands.flows:
        _start(turn, placed, "reschedule")
    elif "cancel" in commands.flows and not commands.has(Deny) and answer != "no":
        _start(turn, placed, "cancel")
    elif commands.has(Deny) or answer == "no" or "cancel" in commands.flows:
        placed.offers["reschedule"] = turn.words
    elif commands.has(Affirm) or answer == "yes" or "confirm_visit" in commands.flows:
        assert placed.order.visit
        turn.event("visit_confirmed", start=placed.order.visit.slot.start.isoformat())
        turn.speak(right_party.phrase(turn, "reminder_noted"))
    elif not placed.tries:
        placed.tries += 1
        return
    else:
        turn.speak(right_party.phrase(turn, "reminder_unclear"))
    placed.agenda = []
    placed.tries = 0


def hear(turn: Turn, placed: CareCallState) -> Steps[None]:
    subject = turn.state.asking.subject
    if subject == check_in.CHECK_IN:
        yield from _on_check_in(turn, placed)
        return
    _keep_real_requests(turn, invited=False)
    if handoffs.pass_on(turn):
        return
    if subject == _REMINDER:
        _on_reminder(turn, placed)
    else:
        _on_offer(turn, placed)


def _offer_the_freed_slot(turn: Turn, freed: FreedSlot) -> Steps[None]:
    search = replace(freed.search, now=turn.now)
    day = freed.slot.start.date()
    theirs = yield from appointments.upcoming(turn)
    old = next((visit for visit in theirs if visit.id == search.replaces), None)
    task = turn.begin("reschedule" if old else "book", "")
    task.fields = {"reason": Value(freed.reason, 1, 0), "date": Value(Days(day, day), 1, 0)}
    if old:
        task.fields["appointment"] = Value(old, 1, 0, confirmed=True)
    task.visit_type = search.visit_type
    task.offers = (Offer(search if old else replace(search, replaces=""), freed.slot),)
    task.is_a_freed_slot = True
    turn.say("offer_freed")


def step(turn: Turn, placed: CareCallState) -> Steps[bool]:
    """When no request is open. True if it has asked something."""
    who = turn.state.identity
    order = placed.order
    if placed.stage is CareStage.FINISHED or not who.verified or who.patient.id != order.patient.id:
        return False
    if flow := next(iter(placed.offers), None):
        turn.ask(_OFFER, "yes_no", _OFFER, right_party.phrase(turn, f"offer_{flow}"))
        return True
    if placed.agenda is None and order.freed:
        placed.agenda = []
        yield from _offer_the_freed_slot(turn, order.freed)
        return False
    if placed.agenda is None and order.visit:
        visit = spoken_forms.visit(order.visit.slot, turn.script.schedule)
        text = right_party.phrase(
            turn, "reminder_again" if placed.tries else _REMINDER, visit=visit
        )
        turn.ask(_REMINDER, "yes_no", _REMINDER, text)
        return True
    if placed.agenda is None:
        placed.agenda = yield from check_in.plan(turn, placed)
    if check_in.ask_next(turn, placed, placed.agenda):
        return True
    placed.stage = CareStage.FINISHED
    placed.result = "finished"
    if order.freed:
        return False
    turn.state.done.append("gave the reminder" if order.visit else "finished the check-in")
    if not order.visit:
        turn.event("check_in_finished")
        turn.speak(right_party.phrase(turn, "finished"))
    return False
