"""Asks for the next of a flow's fields, or reads it back."""

from typing import Any

from clinicline.daemon.dialogue.flows import appointments, check_in, refills, right_party, wishes
from clinicline.daemon.dialogue.flows.fields import EXACT_KINDS
from clinicline.daemon.dialogue.jobs import Steps
from clinicline.daemon.dialogue.nlg import practice_facts, spoken_forms
from clinicline.daemon.dialogue.nlu.evidence import is_sure
from clinicline.daemon.dialogue.state import Task, Value
from clinicline.daemon.dialogue.turn import Turn
from clinicline.daemon.lang.en.normalise import digits_in, phone_number
from clinicline.daemon.lang.templates import fill
from clinicline.daemon.settings.content.flows import Asked, FieldSpec


def _bring_up_last_time(turn: Turn, task: Task) -> Steps[None]:
    topics = (yield from check_in.recollect(turn)).topics
    task.reminded_of = topics[0].spoken if topics else ""
    if topics:
        turn.speak(right_party.phrase(turn, "last_time", topic=task.reminded_of))


def _number_in(words: str) -> str | None:
    """A number that was said in words has its figures after it, in brackets."""
    return phone_number(digits_in(words.rpartition("(")[2])) or phone_number(digits_in(words))


def _already_known(turn: Turn, task: Task, name: str, spec: FieldSpec) -> Value[Any] | None:
    """Nothing is asked twice. Caller ID is only a hint, so it is read back."""
    state = turn.state
    who = turn.state.identity
    if spec.heard_as == "reason" and task.visit_type:
        return Value(task.visit_type.replace("_", " "), 1, state.lines)
    earlier = [done.fields[name] for done in state.finished if name in done.fields]
    if earlier and (spec.kind == "phone" or name == "caller_name"):
        return earlier[-1]
    if spec.kind == "phone":
        for held in task.fields.values():
            if isinstance(held.value, str) and (number := _number_in(held.value)):
                return Value(number, held.confidence, held.line)
        if number := phone_number(state.caller_id.lstrip("+")):
            return Value(number, 0.5, 0)
    own = who.caller_name or (None if who.relation else who.name)
    if name == "caller_name" and own and len(own.value) > 1:
        return own
    if not who.verified and not turn.flow(task).verify and name != "caller_name":
        known = {"name": who.name, "birth_date": who.birth_date}.get(spec.kind)
        return known if known and len(spoken_forms.spoken(known.value).split()) > 1 else None
    return None


def ask_about(
    turn: Turn, task: Task, name: str, spec: Asked, spoken_value: str, shown_as: str = ""
) -> bool:
    """Asks for a field, or reads it back. False if it needs neither."""
    if not (held := task.fields.get(name)):
        again = turn.state.misses or (name in task.passed_over and spec.kind != "phone")
        turn.ask(
            shown_as or name, spec.kind, name, spec.again if again and spec.again else spec.ask
        )
    elif spec.read_back and not held.confirmed:
        turn.confirm(name, fill(spec.read_back, value=spoken_value))
    else:
        return False
    return True


def _warn_of_the_insurer(turn: Turn, task: Task, held: Value[Any]) -> None:
    clinic = turn.settings.clinic
    if "insurer" not in task.cautions and practice_facts.refuses(clinic, held.value):
        task.cautions += ("insurer",)
        turn.speak(practice_facts.insurance(turn.phrase, clinic, held.value) or "")


def fill_fields(turn: Turn, task: Task) -> Steps[bool]:
    """One step. True once every field is filled, and agreed to."""
    for name in (each for each in turn.flow(task).fields if each not in task.left_out):
        spec = turn.script.flows.field[name]
        if spec.kind == "appointment" and name not in task.fields:
            yield from appointments.choose(turn, task)
            return False
        if spec.kind == "date":
            wishes.shift(turn, task)
            if task.flow == "book" and not task.has_checked_visits:
                yield from appointments.notice(turn, task)
        if spec.kind == "medication":
            refills.look_up(turn, task, name)
        fresh = name not in task.fields and name not in task.passed_over
        if fresh and (known := _already_known(turn, task, name, spec)):
            task.fields[name] = known
        held = task.fields.get(name)
        is_first_ask = not held and task.reminded_of is None and not turn.state.placed
        if name == "reason" and is_first_ask and turn.flow(task).verify:
            yield from _bring_up_last_time(turn, task)
        if held and not held.confirmed and spec.kind == "appointment":
            appointments.read_back(turn, task)
            return False
        if held and spec.heard_as == "insurer":
            _warn_of_the_insurer(turn, task, held)
        spoken = spoken_forms.spoken(held and held.value).rstrip(".")
        if held and spec.kind == "medication":
            spoken = refills.in_words(turn, task)
        if ask_about(turn, task, name, spec, spoken, spec.asking):
            return False
        if held and spec.kind in EXACT_KINDS and not (held.confirmed or is_sure(held)):
            turn.confirm(name, turn.phrase("read_back_unsure", value=spoken))
            return False
    return True
