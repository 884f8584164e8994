"""Filling a flow's fields: reading an answer, and asking for the next."""

import re
from dataclasses import replace
from typing import Any

from clinicline.daemon.dialogue.flows import check_in, right_party, visits
from clinicline.daemon.dialogue.jobs import Steps
from clinicline.daemon.dialogue.nlg import spoken_forms
from clinicline.daemon.dialogue.nlu.evidence import is_a_guess, is_sure
from clinicline.daemon.dialogue.nlu.understanding import Utterance
from clinicline.daemon.dialogue.state import LONGEST_WORDS, Task, Value
from clinicline.daemon.dialogue.turn import Turn
from clinicline.daemon.lang.en.names import Name
from clinicline.daemon.lang.en.normalise import digits_in, phone_number
from clinicline.daemon.lang.en.terms import Terms
from clinicline.daemon.lang.templates import fill
from clinicline.daemon.practice.interface import Appointment
from clinicline.daemon.settings.content.flows import Asked, FieldSpec

_ON_THEIR_LIST = 68
_LONGEST_UNKNOWN_DRUG_WORDS = 6
_MAX_REJECTIONS = 4
_SAME_AGAIN_WORDS = 6
_WORTH_READING = 0.1
_EXACT_KINDS = ("digits", "phone", "name", "birth_date", "medication")


def medications(turn: Turn, said: Utterance) -> str | None:
    """The patient's own list is short, so in an answer a rougher likeness to it will do."""
    language = turn.language
    who = turn.state.identity
    asking = turn.state.asking
    spec = turn.script.flows.field.get(asking.subject)
    expected = spec and spec.kind == "medication" and not said.agrees and said.other_words
    found = language.drugs.find(said.spelt_out)
    if expected and who.verified and not any(confidence == 1 for _, confidence in found):
        own = {drug.name: drug.name for drug in who.patient.medications}
        brands = {brand: name for brand, name in language.drug_names.items() if name in own}
        found = Terms(own | brands).find(said.spelt_out, _ON_THEIR_LIST) or found
    return " and ".join(name for name, _ in found) or None


def parse(turn: Turn, kind: str, said: Utterance, earlier: Any = None) -> object:
    """A value of that kind, from an answer to its question."""
    words = " ".join(said.text.split())
    match kind:
        case "yes_no":
            return said.agrees
        case "digits":
            return said.digits
        case "phone":
            return phone_number(said.digits)
        case "name":
            return said.whole_name(earlier or ())
        case "birth_date":
            return said.birth_date(expected=True)
        case "medication":
            return medications(turn, said)
        case "text":
            return words if re.search(r"\w", words) else None
    return None


def _means_the_same(turn: Turn) -> bool:
    said = turn.said
    is_bare = said.word_count <= _SAME_AGAIN_WORDS and said.agrees is not False
    return is_bare and not said.gives_a_reason and "the_same" in turn.script.care.cues(said.text)


def _bring_up_last_time(turn: Turn, task: Task) -> Steps[None]:
    topics = (yield from check_in.recollect(turn)).topics
    task.reminded_of = topics[0].spoken if topics else ""
    if topics:
        turn.speak(right_party.phrase(turn, "last_time", topic=task.reminded_of))


def _name_given_again(turn: Turn, refused: tuple[Name, ...]) -> Value[Name] | None:
    """The same letters are misheard the same way, so a reading that is new comes first."""

    def whole(said: Utterance) -> Name | None:
        return said.whole_name(()) or said.whole_name(refused[-1])

    def new(said: Utterance) -> Name | None:
        name = whole(said)
        return None if said.probability < _WORTH_READING or name in refused else name

    return turn.read(new) or turn.read(whole)


def take_answer(turn: Turn, task: Task, name: str) -> bool:
    spec = turn.script.flows.field[name]
    said = turn.said
    if (refused := task.refused_names.get(name)) and (again := _name_given_again(turn, refused)):
        task.fields[name] = again
        return True
    value: Value[Any] | None = turn.read(lambda each: parse(turn, spec.kind, each))
    unknown_drug = spec.kind == "medication" and said.word_count <= _LONGEST_UNKNOWN_DRUG_WORDS
    if not value and unknown_drug and turn.state.misses and not said.cues & {"yes", "no", "doubt"}:
        value = Value(re.sub(r"[^\w' -]", "", said.text).strip(), 0.3, turn.state.lines)
    if value and name == "reason" and task.reminded_of and _means_the_same(turn):
        value = replace(value, value=f"{task.reminded_of.removeprefix('your ')}, as last time")
    if value and spec.again and is_a_guess(value) and spec.kind in _EXACT_KINDS:
        # `again` asks for the spelling or the keypad, and whatever then comes is read back.
        value = value if turn.state.misses else None
    if value:
        task.fields[name] = value
        task.visit_type = task.visit_type or (said.visit_type if name == "reason" else None)
    return bool(value)


def take_early_reason(turn: Turn, task: Task) -> None:
    said = turn.said
    if "reason" in set(turn.flow(task).fields) - task.fields.keys() and said.gives_a_reason:
        words = " ".join(said.text.split())[:LONGEST_WORDS]
        task.fields["reason"] = Value(words, 1, turn.state.lines)
        task.visit_type = said.visit_type


def corrections(turn: Turn, task: Task, said: Utterance) -> dict[str, Value[Any]]:
    """Fields whose values cannot be mistaken for anything else, though nobody asked for them."""
    found = {}
    for name in turn.flow(task).fields:
        kind = turn.script.flows.field[name].kind
        if kind in ("phone", "medication"):
            value = parse(turn, kind, said)
        else:
            value = said.birth_date(expected=False) if kind == "birth_date" else None
        if value and value != task.get(name):
            found[name] = Value(value, 1.0 if turn.typed else 0.7, turn.state.lines)
    return found


def settle(task: Task, name: str, other: Value[Any] | None, *, agrees: bool | None) -> bool:
    """The reply to a read-back. False if it was neither a yes, nor a no, nor another value."""
    held = task.fields[name]
    if other and other.value != held.value:
        task.fields[name] = other
    elif agrees:
        task.fields[name] = held.as_confirmed()
        return True
    elif agrees is False:
        del task.fields[name]
        task.passed_over += (held.value.id if isinstance(held.value, Appointment) else name,)
    else:
        return False
    task.rejections += 1
    return True


def on_read_back(turn: Turn, task: Task, name: str) -> bool:
    """False if the caller neither agreed, nor disagreed, nor gave another value."""
    spec = turn.script.flows.field[name]
    said = turn.said
    held = task.fields[name]
    other: Value[Any] | None = None
    if spec.kind == "date":
        if wishes := {
            n: v for n, v in visits.wishes_in(turn, task).items() if v.value != task.get(n)
        }:
            visits.take_wishes(task, wishes)
            return True
    elif spec.kind not in ("text", "yes_no") and (
        spec.kind != "name" or said.corrects_a_name(held.value)
    ):
        other = turn.read_unasked(lambda each: parse(turn, spec.kind, each, held.value))
    if other and other.value != held.value:
        more = (
            spec.kind == "medication" and said.agrees is not False and "correction" not in said.cues
        )
        joined = " and ".join(dict.fromkeys(f"{held.value} and {other.value}".split(" and ")))
        other = Value(joined, other.confidence, other.line) if more else other
    agrees = turn.confirms
    if spec.kind == "appointment" and agrees is not False:
        agrees = turn.consents or None
    if not settle(task, name, other, agrees=agrees):
        return False
    if spec.kind == "name" and name not in task.fields:
        task.refused_names[name] = (*task.refused_names.get(name, ()), held.value)
    if task.rejections > _MAX_REJECTIONS:
        turn.to_staff("not_understood")
    return True


def _already_known(turn: Turn, task: Task, name: str, spec: FieldSpec) -> Value[Any] | None:
    """Nothing is asked twice. Caller ID is only a hint, so it is read back."""
    state = turn.state
    who = turn.state.identity
    if spec.kind == "medication":
        drugs = medications(turn, Utterance(task.words, turn.now.date(), turn.language))
        return Value(drugs, 1.0 if turn.typed else 0.7, state.lines) if drugs else None
    earlier = [done.fields[name] for done in state.finished if name in done.fields]
    if earlier and (spec.kind == "phone" or name == "caller_name"):
        return earlier[-1]
    if spec.kind == "phone":
        for held in task.fields.values():
            if isinstance(held.value, str) and (number := phone_number(digits_in(held.value))):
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


def fill_fields(turn: Turn, task: Task) -> Steps[bool]:
    """One step. True once every field is filled, and agreed to."""
    for name in turn.flow(task).fields:
        spec = turn.script.flows.field[name]
        if spec.kind == "appointment" and name not in task.fields:
            yield from visits.choose_appointment(turn, task)
            return False
        fresh = name not in task.fields and name not in task.passed_over
        if fresh and (known := _already_known(turn, task, name, spec)):
            task.fields[name] = known
        held = task.fields.get(name)
        is_first_ask = not held and task.reminded_of is None and not turn.state.placed
        if name == "reason" and is_first_ask and turn.flow(task).verify:
            yield from _bring_up_last_time(turn, task)
        if held and not held.confirmed and spec.kind == "appointment":
            visits.read_back_appointment(turn, task)
            return False
        spoken = spoken_forms.spoken(held and held.value)
        if ask_about(turn, task, name, spec, spoken, spec.asking):
            return False
        if held and spec.kind in _EXACT_KINDS and not (held.confirmed or is_sure(held)):
            turn.confirm(name, turn.phrase("read_back_unsure", value=spoken))
            return False
    return True


def request(turn: Turn, task: Task) -> None:
    turn.speak(turn.flow(task).filed)
    turn.file(task, task.flow)
