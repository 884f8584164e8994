"""The start of a care call: who has answered. Nothing here speaks of health."""

import re

from clinicline.daemon.dialogue import keypad
from clinicline.daemon.dialogue.care_order import CareCallState, CareStage
from clinicline.daemon.dialogue.commands import Handoff, Wanted
from clinicline.daemon.dialogue.nlg import spoken_forms
from clinicline.daemon.dialogue.state import ClinicalState, Value
from clinicline.daemon.dialogue.turn import Turn
from clinicline.daemon.lang.templates import fill
from clinicline.daemon.settings.content.care import NAMED

OPTED_OUT = "opted_out"
NOT_THE_PATIENT = "not_the_patient"
_MAX_TURNS = 8
_WRONG_DATES = 3
_SAYS_YES = re.compile(r"(?i)\W*(?:yes|yeah|yep|speaking|this is s?he)\b")
_ANSWERS = re.compile(r"(?i)\W*(?:yes|yeah|speaking|no(?![ -]one))\b")
_ENDINGS = ("wrong_number", "died", "away", "bad_time")


def words(turn: Turn, phrase: str, **values: str) -> str:
    placed = turn.state.placed
    settings = turn.settings
    return fill(
        phrase,
        clinic=settings.clinic.name,
        first_name=placed.order.patient.given_names[-1] if placed else "",
        call_back=", ".join(map(spoken_forms.spoken, settings.outbound.call_back.split("-"))),
        recording=turn.script.recording_notice,
        **values,
    )


def phrase(turn: Turn, key: str, **values: str) -> str:
    return words(turn, turn.script.care.source.say[key], **values)


def end(turn: Turn, placed: CareCallState, result: str, key: str = "") -> None:
    turn.speak(phrase(turn, key or result))
    turn.state.open.clear()
    placed.result = result
    turn.state.outcome = turn.state.outcome_so_far
    turn.event("goodbye", result=result)


def opts_out(turn: Turn) -> bool:
    """On any call, at any point. True if that has ended it."""
    placed = turn.state.placed
    texts = [said.text for said in turn.readings]
    only_stop = placed and re.fullmatch(r"(?i)\W*(?:please\W+)?stop(?:\W+please)?\W*", texts[0])
    if not (only_stop or texts[0] == keypad.STOP or turn.script.care.asks_to_stop(texts[0])):
        return False
    turn.event(OPTED_OUT)
    turn.state.done.append("stopped the automated calls")
    if placed:
        end(turn, placed, OPTED_OUT)
    else:
        turn.speak(phrase(turn, "opted_out_inbound"))
        turn.state.wants.append(turn.said.text)
    return True


def ask(turn: Turn, placed: CareCallState) -> None:
    """Whatever this stage wants to know."""
    if placed.stage in (CareStage.HELLO, CareStage.FETCHING):
        openings = turn.script.care.source.opening
        turn.speak(words(turn, openings.get(placed.order.opening) or next(iter(openings.values()))))
        turn.speak(phrase(turn, "notices"))
        # So that whatever a stranger reports is shown under this name, as not verified.
        patient = placed.order.patient
        turn.state.identity.name = Value((patient.given_name, patient.family_name), 0, 0)
        placed.stage = CareStage.IS_PATIENT
    name = placed.stage.value
    if placed.stage is CareStage.BIRTH_DATE:
        again = "_again" if turn.state.asking.name == name else ""
        turn.ask(name, name, name, phrase(turn, name + again))
    else:
        turn.ask(name, "yes_no", name, phrase(turn, name))


def on_silence(turn: Turn, placed: CareCallState) -> None:
    """A line that stays silent may be recording."""
    if placed.stage is CareStage.HELLO:
        ask(turn, placed)
    else:
        end(turn, placed, "silent", "voicemail")


def _wait_for_them(turn: Turn, placed: CareCallState) -> None:
    placed.stage = CareStage.FETCHING
    placed.was_someone_else = True
    turn.ask("hello", "text", "hello", phrase(turn, "waiting"))


def _on_who_it_is(turn: Turn, placed: CareCallState, cues: set[str]) -> None:
    said = turn.said
    claims = (said.agrees or {"speaking", NAMED} & cues) and said.agrees is not False
    if "not_home" in cues or (placed.stage is CareStage.CAN_COME and said.agrees is False):
        end(turn, placed, "not_home", "not_reached")
    elif "coming" in cues or (placed.stage is CareStage.CAN_COME and said.agrees):
        _wait_for_them(turn, placed)
    elif "someone_else" in cues or said.agrees is False:
        placed.stage = CareStage.CAN_COME
        placed.was_someone_else = True
    elif claims:
        placed.stage = CareStage.BIRTH_DATE
        if placed.was_someone_else:
            # What the first person said is not the patient's own account.
            turn.state.care = ClinicalState()
            turn.state.patients_before += 1
            turn.event("another_patient")
    elif "who_is_this" in cues:
        placed.stage = CareStage.HELLO
    else:
        turn.say("yes_or_no")


def _on_birth_date(turn: Turn, placed: CareCallState, cues: set[str]) -> None:
    state = turn.state
    patient = placed.order.patient
    dates = [said.birth_date(expected=True) for said in turn.readings]
    if "not_home" in cues:
        end(turn, placed, "not_home", "not_reached")
    elif "someone_else" in cues:
        placed.stage = CareStage.CAN_COME
        placed.was_someone_else = True
    elif patient.birth_date in dates:
        who = state.identity
        who.birth_date = Value(patient.birth_date, 1, state.lines, confirmed=True)
        who.match = patient
        who.verified = True
        state.failed_checks = 0
        placed.stage = CareStage.VERIFIED
        placed.tries = 0
        turn.event("verified", patient_id=patient.id)
    elif any(dates):
        state.failed_checks += 1
        turn.event("not_verified")
        if state.failed_checks >= _WRONG_DATES:
            end(turn, placed, "not_verified")


def _cues(turn: Turn, placed: CareCallState) -> set[str]:
    names = placed.order.patient.given_names
    return {cue for said in turn.readings for cue in turn.script.care.cues(said.text, names)}


def has_second_thoughts(turn: Turn, placed: CareCallState) -> bool:
    """After the birth date. True if it turns out that the patient is not there to talk."""
    cues = _cues(turn, placed)
    has_died = {"died", NAMED} <= cues
    if has_died or (NOT_THE_PATIENT in cues and "of_kin" not in cues):
        turn.state.identity.verified = False
        placed.stage = CareStage.CAN_COME
        turn.event(NOT_THE_PATIENT)
        if result := next((name for name in ("died", "away") if name in cues), None):
            end(turn, placed, result)
        else:
            end(turn, placed, "not_home", "not_reached")
    elif "admitted" in cues:
        end(turn, placed, "away")
    return bool(turn.state.outcome)


def hear(turn: Turn, placed: CareCallState) -> None:
    cues = _cues(turn, placed)
    said = turn.said
    placed.tries += 1
    if "admitted" in cues:
        cues |= {"away"}
    is_the_patient = _SAYS_YES.match(said.text) or placed.stage is CareStage.BIRTH_DATE
    if is_the_patient and "of_kin" in cues and NAMED not in cues:
        cues -= {"died", "away"}
    # No machine answers a question.
    if "voicemail" in cues and (placed.stage is CareStage.HELLO or not _ANSWERS.match(said.text)):
        end(turn, placed, "voicemail")
    elif placed.stage is CareStage.HELLO:
        return
    elif ending := next((name for name in _ENDINGS if name in cues), None):
        end(turn, placed, ending)
    elif Handoff(Wanted.PERSON) in turn.commands.every(Handoff):
        turn.to_staff("asked_for_person")
    elif placed.tries > _MAX_TURNS:
        end(turn, placed, "not_verified")
    elif "suspicious" in cues:
        turn.speak(phrase(turn, "suspicious"))
    elif placed.stage is CareStage.BIRTH_DATE:
        _on_birth_date(turn, placed, cues)
    elif placed.stage is not CareStage.FETCHING or "not_home" in cues:
        _on_who_it_is(turn, placed, cues)
