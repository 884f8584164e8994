"""A care call once the patient is verified: a check-in or a reminder, and what they ask for."""

from clinicline.daemon.dialogue.care_order import CareCallState, CareStage
from clinicline.daemon.dialogue.flows import check_in, requests, right_party
from clinicline.daemon.dialogue.jobs import Steps
from clinicline.daemon.dialogue.nlg import spoken_forms
from clinicline.daemon.dialogue.nlu import check_in_answers
from clinicline.daemon.dialogue.nlu.understanding import SURE, Utterance
from clinicline.daemon.dialogue.state import LONGEST_WORDS, Value
from clinicline.daemon.dialogue.turn import Turn

TELL_CAREGIVER = "tell_caregiver"
_OFFER = "offer_help"
_REMINDER = "reminder"
SUBJECTS = (check_in.CHECK_IN, _OFFER, _REMINDER)
_OFFERED = ("book", "refill", "reschedule", "cancel")
_GOODBYE_WORDS = 10


def _start(turn: Turn, placed: CareCallState, flow: str, said: Utterance) -> None:
    requests.start(turn, flow, said)
    task = turn.state.open[-1] if turn.state.open else None
    visit = placed.order.visit
    if task and visit and task.flow == flow and flow in ("reschedule", "cancel"):
        task.fields["appointment"] = Value(visit, 1, 0, confirmed=flow == "reschedule")
        task.last_offered = visit.slot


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


def _wishes(turn: Turn, *, invited: bool) -> dict[str, Utterance]:
    """An account of their week is not a request, whatever it mentions."""
    said = turn.said
    found = dict(said.requests(expected=invited and said.agrees is not False))
    if said.asks and said.word_count > 3 and said.intent[1] >= SURE:
        found.setdefault(said.intent[0], said)
    allowed = set(_OFFERED)
    if said.asks:
        allowed |= {"clinical", "question", "next_visit"}
    if invited:
        allowed |= {"message", "billing", "next_visit"} & said.cues
    found = {name: words for name, words in found.items() if name in allowed}
    if "clinical" in said.cues and invited and said.intent[0] == "clinical":
        found["clinical"] = said
    return found | ({"person": said} if "surely_person" in said.cues else {})


def _on_check_in(turn: Turn, placed: CareCallState) -> Steps[None]:
    assert placed.agenda
    said = turn.said
    care = turn.script.care
    invited = care.source.question[placed.agenda[0].name].kind == "needs"
    wishes = _wishes(turn, invited=invited)
    if requests.pass_on(turn, list(wishes)):
        return
    if "bad_time" in care.cues(said.text) and said.word_count <= _GOODBYE_WORDS and not invited:
        right_party.end(turn, placed, "unfinished", "bad_time")
        return
    is_met = tells_caregiver(turn) or bool(wishes)
    if not (is_met and said.asks and not invited and len(said.clauses) == 1):
        check_in.take_answer(turn, placed, placed.agenda, is_met=is_met)
    for flow, words in wishes.items():
        if flow == "question":
            yield from requests.answer_question(turn, words)
        elif flow not in _OFFERED or (flow in words.cues and (invited or words.asks)):
            _start(turn, placed, flow, words)
        elif turn.settings.flows.is_on(flow):
            placed.offers[flow] = words.text[:LONGEST_WORDS]
        if turn.state.outcome:
            return


def _on_offer(turn: Turn, placed: CareCallState) -> None:
    said = turn.said
    flow, words = next(iter(placed.offers.items()))
    if said.agrees is None and not placed.tries and flow not in said.cues:
        placed.tries += 1
        turn.say("yes_or_no")
        return
    del placed.offers[flow]
    placed.tries = 0
    if said.agrees or (said.agrees is None and flow in said.cues):
        _start(turn, placed, flow, Utterance(f"{words} {said.text}", said.today, said.language))
    elif flow == "reschedule" and placed.order.visit:
        _start(turn, placed, "cancel", Utterance("Cancel my visit", said.today, said.language))


def _on_reminder(turn: Turn, placed: CareCallState) -> None:
    said = turn.said
    wishes = _wishes(turn, invited=False)
    answer = check_in_answers.yes_or_no(turn.script.care, _REMINDER, said.text)
    if requests.pass_on(turn, list(wishes)):
        return
    if flow := next((flow for flow in ("reschedule", "cancel") if flow in wishes), None):
        _start(turn, placed, flow, said)
    elif said.agrees is False or answer == "no":
        placed.offers["reschedule"] = (
            said.text[:LONGEST_WORDS] if said.day_mentions() else "Move it."
        )
    elif said.agrees or answer == "yes":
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
    elif subject == _REMINDER:
        _on_reminder(turn, placed)
    elif not requests.pass_on(turn, list(_wishes(turn, invited=False))):
        _on_offer(turn, placed)


def step(turn: Turn, placed: CareCallState) -> Steps[bool]:
    """When no request is open. True if it has asked something."""
    who = turn.state.identity
    order = placed.order
    if placed.stage is CareStage.FINISHED or not who.verified or who.patient.id != order.patient.id:
        return False
    if flow := next(iter(placed.offers), None):
        turn.ask(_OFFER, "yes_no", _OFFER, right_party.phrase(turn, f"offer_{flow}"))
        return True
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
    turn.state.done.append("gave the reminder" if order.visit else "finished the check-in")
    if not order.visit:
        turn.event("check_in_finished")
        turn.speak(right_party.phrase(turn, "finished"))
    return False
