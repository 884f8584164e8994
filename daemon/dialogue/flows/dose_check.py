"""Asks how a drug is taken: the likeliest cause of a symptom, or a high-alert one in doubt."""

import re
from dataclasses import replace

from clinicline.daemon.dialogue.commands import (
    Ask,
    DontKnow,
    Handoff,
    SetSlot,
    StartFlow,
    Unclear,
    Wanted,
)
from clinicline.daemon.dialogue.flows import identity, patients, wishes
from clinicline.daemon.dialogue.state import LONGEST_WORDS, DoseAnswer
from clinicline.daemon.dialogue.turn import UNCHECKED_DOSE, Turn
from clinicline.daemon.lang.en.doses import Dose, Verdict
from clinicline.daemon.practice.interface import Medication
from clinicline.daemon.triage.tagged_signs import own_account

EXCESS_DOSE = "excess_dose"
_MAX_QUESTIONS = 2
_MAX_DRUGS = 20
_TRIES = 2
_GOES_ON = re.compile(
    r"(?i)^\W*(?:(?:oh|well|um)\W+)*(?:and|plus|also|then)\b|\b(?:another|twice|i meant?|a day)\b"
)


def _adds_to_the_answer(turn: Turn) -> bool:
    """ "Oh, and another at night" comes after the assistant has moved on."""
    state = turn.state
    formulary = turn.language.formulary
    text = turn.said.text
    if not (last := state.care.last_answer) or last.line != state.lines - 1:
        return False
    words = f"{last.words.rstrip('.')}, {text}"
    dose = formulary.answer(words, last.drug) if _GOES_ON.search(text) else None
    if not dose or ("date" in turn.commands.slots and "a day" not in text):
        return False
    verdict = formulary.verdict(dose, last.drug)
    if verdict in (Verdict.UNSURE, state.care.doses.get(last.drug.name)):
        return False
    state.care.tries += 1
    _settle(turn, last.drug, verdict, words)
    return True


def note_symptoms(turn: Turn) -> bool:
    """And any dose that was not asked about. True if a symptom is new."""
    said = turn.said
    care = turn.state.care
    formulary = turn.language.formulary
    about = next(iter(formulary.named(turn.state.asking.text)), "")
    reported = formulary.reported(said.text, about)
    answered = care.asked_about if turn.state.asking.subject == "dose" else None
    if not answered and _adds_to_the_answer(turn) and care.last_answer:
        answered = care.last_answer.drug
    if answered:
        reported = {n: dose for n, dose in reported.items() if not formulary.on_list(n, [answered])}
    care.reported = dict([*(care.reported | reported).items()][-_MAX_DRUGS:])
    care.unwell = care.unwell or formulary.is_unwell(said.text)
    theirs = own_account(said.text) if turn.state.placed else said.text
    new = [name for name in formulary.symptoms(theirs) if name not in care.symptoms]
    care.symptoms |= dict.fromkeys(new, False)
    return bool(new)


def has_heard_a_dose(turn: Turn) -> bool:
    """In this turn."""
    last = turn.state.care.last_answer
    return bool(last and last.line == turn.state.lines)


def is_due(turn: Turn) -> bool:
    state = turn.state
    has_no_record = any(task.flow == "new_patient" for task in (*state.open, *state.finished))
    has_symptoms = turn.settings.flows.dose_check and not all(state.care.symptoms.values())
    is_possible = not (has_no_record or state.failed_checks > 1 or state.staff_unreachable)
    return is_possible and (has_symptoms or turn.has_unchecked_dose)


def to_nurse(turn: Turn, reason: str) -> None:
    turn.state.care.sent_to_nurse = True
    turn.event("urgent", rule=reason)
    turn.transfer("nurse", reason, urgent=True)


def _settle(turn: Turn, drug: Medication, verdict: Verdict, words: str) -> None:
    care = turn.state.care
    care.last_answer = DoseAnswer(drug, words[:LONGEST_WORDS], turn.state.lines)
    if care.was_vague and verdict is not Verdict.MORE:
        verdict = Verdict.UNSURE
    care.doses[drug.name] = verdict
    care.asked_about = None
    turn.event("dose", drug=drug.name, verdict=verdict.value, tries=care.tries)
    turn.say("dose_noted")


def _begin_question(turn: Turn, drug: Medication, *, was_vague: bool = False) -> None:
    care = turn.state.care
    care.asked_about = drug
    care.was_vague = was_vague
    care.so_far = None
    care.tries = 0
    care.questions += 1


def _judge_reported(turn: Turn) -> None:
    """A dose in doubt is asked about, if the drug is high-alert or the caller is unwell."""
    care = turn.state.care
    formulary = turn.language.formulary
    who = turn.state.identity
    patient = who.patient if who.verified else None
    may_ask = patient or not is_due(turn)  # or else the caller is about to be verified
    for called, dose in list(care.reported.items()):
        name, verdict = formulary.judged(called, dose, patient)
        if verdict is not Verdict.UNSURE:
            is_kept = care.doses.get(name) in (Verdict.MORE, Verdict.UNSURE)
            if verdict is Verdict.MORE or (verdict and not is_kept):
                care.doses[name] = verdict
            continue
        listed = formulary.on_list(name, patient.medications) if patient else None
        is_high_alert = formulary.is_high_alert(name)
        matters = is_high_alert or (listed and care.unwell and turn.settings.flows.dose_check)
        if matters and may_ask and not care.asked_about:
            del care.reported[called]
            is_vague = is_high_alert and dose.by_their_own_account is Verdict.UNSURE
            _begin_question(turn, listed or Medication(name), was_vague=is_vague)


def sends_to_nurse(turn: Turn) -> bool:
    """Judges the doses that were told of. True if one cannot wait."""
    care = turn.state.care
    formulary = turn.language.formulary
    _judge_reported(turn)
    for_nurse = {
        verdict
        for name, verdict in care.doses.items()
        if formulary.needs_nurse(name, verdict, unwell=care.unwell)
    }
    if for_nurse and not care.sent_to_nurse:
        to_nurse(turn, EXCESS_DOSE if Verdict.MORE in for_nurse else UNCHECKED_DOSE)
        return True
    return False


def step(turn: Turn) -> bool:
    """Before anything else. True if it has replied."""
    care = turn.state.care
    formulary = turn.language.formulary
    who = turn.state.identity
    if sends_to_nurse(turn):
        return True
    if who.verified and not care.asked_about and is_due(turn):
        drugs = who.patient.medications
        drug = formulary.likeliest(care.symptoms, drugs)
        if drug and drug.name in care.doses:
            drug = formulary.likeliest((n for n, seen in care.symptoms.items() if not seen), drugs)
        care.symptoms = dict.fromkeys(care.symptoms, True)
        if drug and drug.name not in care.doses and care.questions < _MAX_QUESTIONS:
            _begin_question(turn, drug)
    if not care.asked_about:
        return False
    phrase = "dose_again" if care.tries else "dose"
    if who.relation:
        phrase += "_of_patient"
    if care.so_far:
        phrase = "dose_how_often"
    turn.ask("dose", "dose", "dose", turn.phrase(phrase, drug=formulary.spoken(care.asked_about)))
    return True


def take_answer(turn: Turn, *, aside: bool) -> bool:
    """False if it was about something else, which the rest of the dialogue may understand."""
    care = turn.state.care
    formulary = turn.language.formulary
    if not (drug := care.asked_about):
        return False
    readings = []
    for said in turn.readings:
        if dose := formulary.answer(said.text, drug):
            if care.so_far and not dose.amounts:
                dose = replace(dose, amounts=care.so_far.amounts)
            elif care.so_far and not dose.times:
                # "How many times a day?" "Two."
                dose = Dose(care.so_far.amounts, dose.amounts[0].count)
            readings.append((formulary.verdict(dose, drug), dose))
    if aside and not readings:
        return False
    care.tries += 1
    if not readings:
        if care.tries >= _TRIES or care.was_vague or turn.commands.has(DontKnow):
            _settle(turn, drug, Verdict.UNSURE, "")
        return not care.asked_about
    # If any recogniser heard an excess, a nurse decides.
    verdict, dose = next((each for each in readings if each[0] is Verdict.MORE), readings[0])
    if verdict is Verdict.UNSURE and care.tries < _TRIES and not care.was_vague:
        care.so_far = dose if dose.amounts and not dose.is_at_least else None
    elif verdict is Verdict.UNSURE:
        # They have named an amount, and it may be too much.
        _settle(turn, drug, Verdict.UNKNOWN, turn.said.text)
    else:
        _settle(turn, drug, verdict, turn.said.text)
    return True


def _as_an_answer(turn: Turn) -> bool | None:
    """None if the turn also asks for something, and else whether it was understood."""
    state = turn.state
    commands = turn.commands
    asks_advice = Handoff(Wanted.CLINICAL) in commands.every(Handoff)
    # The nurse can wait for the dose, and "one in the morning" asks for no morning.
    commands.drop(lambda each: each == Handoff(Wanted.CLINICAL) or isinstance(each, Unclear))
    if "date" not in commands.slots:
        commands.drop(lambda each: isinstance(each, SetSlot) and each.name == "time")
    is_aside = commands.has(StartFlow, Handoff, Ask) or asks_advice
    if not take_answer(turn, aside=is_aside):
        if asks_advice:
            commands.add(Handoff(Wanted.CLINICAL))
        return None if is_aside else False
    state.care.wants_nurse |= asks_advice
    if state.task and turn.flow(state.task).then == "offer" and "date" in commands.slots:
        wishes.take(turn, state.task)
    has_more = commands.has(StartFlow, Handoff, Ask)
    return None if has_more and Verdict.MORE not in state.care.doses.values() else True


def hear(turn: Turn) -> tuple[bool, bool | None]:
    """Whether a symptom is new and, if there is no more to do with this turn, whether it was
    understood."""
    state = turn.state
    commands = turn.commands
    unwell = note_symptoms(turn)
    if state.asking.subject == "dose":
        if (is_all := _as_an_answer(turn)) is not None:
            return unwell, is_all
    elif has_heard_a_dose(turn):
        return unwell, True
    is_for_the_nurse = Handoff(Wanted.CLINICAL) in commands.every(Handoff)
    if is_for_the_nurse and is_due(turn) and not turn.said.asks:
        # It asks for no advice, so the nurse can wait to be told the dose.
        state.care.wants_nurse = True
        state.wants.append(turn.words)
        commands.drop(lambda each: each == Handoff(Wanted.CLINICAL))
        if not commands.has(StartFlow, Handoff, Ask) and state.asking.kind == "intent":
            patients.turn_to_the_one_named(turn)
            identity.take_details(turn)
            return unwell, True
    return unwell, None
