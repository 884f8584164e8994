"""What a caller asks for: new tasks, second thoughts about finished ones, and questions."""

from clinicline.daemon.dialogue.flows import forms, identity, visits
from clinicline.daemon.dialogue.jobs import FindPassage, Steps, ask
from clinicline.daemon.dialogue.nlu.understanding import VISIT_FLOWS, Utterance
from clinicline.daemon.dialogue.state import LONGEST_WORDS, MAX_TASKS, Task, Value
from clinicline.daemon.dialogue.turn import Route, Turn
from clinicline.daemon.lang.templates import sentences

# In order of precedence.
_FOR_PEOPLE: dict[str, tuple[Route, str]] = {
    "critical_result": ("on_call", "critical_result"),
    "professional": ("staff", "professional_caller"),
    "clinical": ("nurse", "clinical_question"),
    "person": ("staff", "asked_for_person"),
    "billing": ("staff", "billing"),
}


def pass_on(turn: Turn, intents: list[str]) -> bool:
    """True if one of them is for a person."""
    for intent, (route, reason) in _FOR_PEOPLE.items():
        if intent in intents:
            turn.state.wants.append(turn.said.text[:LONGEST_WORDS])
            if intent == "professional" and turn.desk_is_closed:
                # Whether it can wait until morning is for a clinician to say.
                turn.transfer("on_call", reason)
            elif route == "staff":
                turn.to_staff(reason)
            else:
                turn.transfer(route, reason)
            return True
    return False


def last_visit(turn: Turn) -> Task | None:
    """The finished task whose visit "it" would mean."""
    who = turn.state.identity
    for task in reversed(turn.state.finished):
        if task.flow in VISIT_FLOWS:
            theirs = task.result and who.verified and task.result.patient_id == who.patient.id
            return task if theirs else None
    return None


def start(turn: Turn, flow: str, said: Utterance) -> None:
    state = turn.state
    words = " ".join(said.text.split())[:LONGEST_WORDS]
    state.wants.append(words)
    if not turn.settings.flows.is_on(flow) or len(state.open) >= MAX_TASKS:
        turn.to_staff(flow)
        return
    if not state.open:
        identity.note_who_it_is_for(turn, own_medicine=flow == "refill")
        if state.identity.verified and state.identity.relation and flow != "message":
            turn.say("for_patient", name=state.identity.patient.name)
    last = last_visit(turn)
    task = turn.begin(flow, words)
    turn.event("intent", intent=flow, confidence=said.intent[1])
    old_day = [m for m in said.day_mentions() if not m.is_destination]
    if last and last.result and flow in ("reschedule", "cancel"):
        day = last.result.slot.start.date()
        if flow == "reschedule" and "reschedule" not in said.cues:
            old_day = []
        if not old_day or day in old_day[0].days:
            task.fields["appointment"] = Value(last.result, 1, 0, confirmed=flow == "reschedule")
            task.last_offered = last.result.slot
    if flow in ("book", "reschedule", "cancel"):
        wishes = state.early | visits.wishes_in(turn, task, None if said is turn.said else said)
        visits.take_wishes(task, {} if flow == "cancel" else wishes)
        state.early = {}
    forms.take_early_reason(turn, task)
    if flow == "refill":
        note_delivery(turn)
    task.fields |= {
        n: v for n, v in forms.corrections(turn, task, said).items() if n != "medication"
    }


def second_thoughts(turn: Turn, intents: list[str]) -> bool:
    """ "Actually, make that Thursday", however long ago the task was finished."""
    state = turn.state
    said = turn.said
    if "another" in said.cues or set(intents) - {
        "book",
        "reschedule",
        "refill",
        "goodbye",
        "question",
    }:
        return False
    corrects = "correction" in said.cues
    if (last := last_visit(turn)) and not state.open and "refill" not in intents:
        wishes = visits.wishes_in(turn, Task(0, "book", "", result=last.result))
        meant = corrects or (not intents and (said.agrees is not False or said.asks))
        if wishes and meant and last.flow != "next_visit":
            start(turn, "reschedule", said)
            return True
    if not corrects:
        return False
    for task in reversed(state.finished):
        changes = forms.corrections(turn, task, said)
        if turn.flow(task).then == "offer" and not task.result and not state.open:
            changes |= visits.wishes_in(turn, task)
        same_patient = state.identity.verified and task.patient_id == state.identity.patient.id
        if changes and (same_patient or not turn.flow(task).verify):
            # It keeps its number, so its request replaces the earlier one.
            state.finished.remove(task)
            state.open.insert(0, task)
            task.fields |= changes
            return True
    return False


def withdraw(turn: Turn) -> bool:
    """It keeps its number, so the withdrawal replaces the request that staff have."""
    state = turn.state
    filed = [task for task in state.finished if turn.flow(task).then == "request"]
    named = [task for task in filed if task.flow in turn.said.cues or task.flow in turn.said.text]
    if not filed or (state.task and turn.flow(state.task).then == "request"):
        return False
    task = (named or filed)[-1]
    state.finished.remove(task)
    state.open.append(task)
    task.remarks = (*task.remarks, turn.said.text[:LONGEST_WORDS])
    turn.say("withdrawn")
    turn.file(task, "withdrawn")
    return True


def note_delivery(turn: Turn) -> bool:
    """How a refill should reach them, whenever they say it. True if they have."""
    state = turn.state
    cues = turn.said.cues
    wish = next((cue for cue in ("pick_up", "deliver") if cue in cues), "")
    refills = [task for task in (*state.finished, *state.open) if task.flow == "refill"]
    if not (wish and refills):
        return False
    task = refills[-1]
    task.fields["delivery"] = Value(wish, 1, state.lines)
    if task in state.finished:
        state.finished.remove(task)
        state.open.append(task)
        turn.say("delivery_noted")
        turn.file(task, task.flow)
    return True


def change_course(turn: Turn, task: Task, intent: str, said: Utterance) -> bool:
    """True if a new intent is really about the visit under discussion."""
    if task.flow not in VISIT_FLOWS or intent not in VISIT_FLOWS or "another" in said.cues:
        return intent == task.flow
    if intent == task.flow or (intent == "book" and task.flow == "reschedule"):
        return True
    if task.flow == "book" and task.last_offered and intent != "next_visit":
        if intent == "cancel":
            turn.state.open.remove(task)
            turn.say("dropped")
        return True
    if "correction" in said.cues or {task.flow, intent} == {"cancel", "reschedule"}:
        turn.state.open.remove(task)
    return False


def answer_question(turn: Turn, said: Utterance) -> Steps[None]:
    """Only ever in the clinic's own words."""
    state = turn.state
    state.wants.append(said.text[:LONGEST_WORDS])
    if not turn.settings.flows.questions:
        turn.to_staff("question")
        return
    found = yield from ask(FindPassage(said.text))
    if not found:
        turn.event("unanswered")
        turn.confirm("wants_staff", turn.phrase("no_passage"))
        return
    passage = found.passage
    source = {"file": passage.file, "heading": passage.heading, "text": passage.text}
    turn.event("answered", **source, score=found.score)
    # A caller who asks again and gets the same passage was not helped by it.
    is_again = set(sentences(passage.text)) <= set(state.last_reply)
    state.done.append(f"read out {passage.file}: {passage.heading}")
    turn.speak(passage.text)
    if is_again:
        turn.confirm("wants_staff", turn.phrase("did_that_help"))
