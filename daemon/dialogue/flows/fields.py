"""Takes a turn's values into a flow's fields: an answer, a correction, or what came unasked."""

import re
from dataclasses import replace
from typing import Any

from clinicline.daemon.dialogue.commands import Affirm, CorrectSlot, Deny, DontKnow
from clinicline.daemon.dialogue.flows import appointments, refills, wishes
from clinicline.daemon.dialogue.nlu.evidence import is_a_guess
from clinicline.daemon.dialogue.nlu.utterance import Utterance
from clinicline.daemon.dialogue.state import Task, Value
from clinicline.daemon.dialogue.turn import Turn
from clinicline.daemon.lang.en.names import Name
from clinicline.daemon.lang.en.normalise import phone_number
from clinicline.daemon.practice.interface import Appointment
from clinicline.daemon.settings.content.flows import FieldSpec

_LONGEST_UNKNOWN_DRUG_WORDS = 6
_MAX_REJECTIONS = 4
_SAME_AGAIN_WORDS = 6
_BARE_ANSWER_WORDS = 3
_WORTH_READING = 0.1
EXACT_KINDS = ("digits", "phone", "name", "birth_date", "medication")
_NOT_GIVEN = "not given"


def parse(kind: str, said: Utterance, earlier: Any = None) -> object:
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
        case "text":
            return words if re.search(r"\w", words) else None
    return None


def _means_the_same(turn: Turn) -> bool:
    said = turn.said
    is_bare = said.word_count <= _SAME_AGAIN_WORDS and said.agrees is not False
    return is_bare and "the_same" in turn.script.care.cues(said.text)


def _name_given_again(turn: Turn, refused: tuple[Name, ...]) -> Value[Name] | None:
    """The same letters are misheard the same way, so a reading that is new comes first."""

    def whole(said: Utterance) -> Name | None:
        return said.whole_name(()) or said.whole_name(refused[-1])

    def new(said: Utterance) -> Name | None:
        name = whole(said)
        return None if said.probability < _WORTH_READING or name in refused else name

    return turn.read(new) or turn.read(whole)


def _reason(turn: Turn, task: Task) -> Value[str] | None:
    """Only the words that name it, if they were found."""
    commands = turn.commands
    line = turn.state.lines
    if task.reminded_of and _means_the_same(turn):
        return Value(f"{task.reminded_of.removeprefix('your ')}, as last time", 1, line)
    if named := commands.slots.get("reason"):
        return named
    if commands.has(Deny, DontKnow):
        return Value(_NOT_GIVEN, 1, line)
    is_no_reason = commands.has(Affirm) or wishes.are_in(turn)
    return None if is_no_reason and not commands.value("medium") else Value(turn.words, 1, line)


def _take_medication(turn: Turn, task: Task) -> bool:
    said = turn.said
    drugs = turn.commands.slots.get("drugs")
    is_short = said.word_count <= _LONGEST_UNKNOWN_DRUG_WORDS and said.answer == "none"
    if not drugs and is_short and (turn.state.misses or refills.is_on_their_list(turn, said.text)):
        drugs = Value((said.text,), 0.5, turn.state.lines)
    elif not drugs and turn.commands.has(DontKnow) and turn.state.misses:
        drugs = Value((turn.phrase("unknown_medication"),), 1, turn.state.lines)
    # `again` asks for the spelling, and whatever then comes is read back.
    if not drugs or (is_a_guess(drugs) and not turn.state.misses):
        return False
    refills.take_drugs(turn, task, drugs)
    return True


def _with_the_number(words: str, said: Utterance) -> str:
    """Staff should not have to read a phone number out of ten words."""
    number = phone_number(said.digits)
    return f"{words.rstrip('.')} ({number})" if number and not re.search(r"\d", words) else words


def _gives_no_number(turn: Turn, task: Task, name: str) -> bool:
    """A message need not be answered, and "the one you have" is no misheard number."""
    is_asked_again = turn.state.misses and name not in task.passed_over
    return task.flow == "message" and bool(is_asked_again) and not turn.said.digits[1:]


def take_answer(turn: Turn, task: Task, name: str) -> bool:
    spec = turn.script.flows.field[name]
    said = turn.said
    if spec.kind == "medication":
        return _take_medication(turn, task)
    if (refused := task.refused_names.get(name)) and (again := _name_given_again(turn, refused)):
        task.fields[name] = again
        return True
    value: Value[Any] | None = turn.read(lambda each: parse(spec.kind, each))
    if spec.heard_as == "reason" and value:
        value = _reason(turn, task)
    elif spec.heard_as in ("insurer", "pharmacy") and said.word_count > _BARE_ANSWER_WORDS:
        value = turn.commands.slots.get(spec.heard_as) if not said.digits else value
        value = value or turn.read(lambda each: parse(spec.kind, each))
    if value and spec.again and is_a_guess(value) and spec.kind in EXACT_KINDS:
        # `again` asks for the spelling or the keypad, and whatever then comes is read back.
        value = value if turn.state.misses else None
    if value and spec.kind == "text" and not spec.heard_as:
        words = _with_the_number(value.value, said)
        # "I'm not sure" is not worth reading back.
        value = replace(value, value=words, confirmed=turn.commands.has(DontKnow))
    if not value and spec.optional and (turn.state.misses or not said.digits):
        task.left_out += (name,)
        return True
    if not value and spec.kind == "phone" and _gives_no_number(turn, task, name):
        turn.say("no_number")
        task.left_out += (name,)
        return True
    if value:
        task.fields[name] = value
    return bool(value)


def _heard_as(turn: Turn, spec: FieldSpec) -> Value[Any] | None:
    slots = turn.commands.slots
    if spec.kind == "birth_date":
        return turn.read_unasked(lambda said: said.birth_date(expected=False))
    if spec.heard_as == "item" and "item" not in slots and "drugs" in slots:
        return replace(slots["drugs"], value=", ".join(slots["drugs"].value))
    return slots.get("phone" if spec.kind == "phone" else spec.heard_as)


def take_unasked(turn: Turn, task: Task) -> bool:
    """Whatever the turn says of the task's fields, though they were not asked for."""
    commands = turn.commands
    before = (dict(task.fields), task.which_visit)
    for name in turn.flow(task).fields:
        spec = turn.script.flows.field[name]
        said = _heard_as(turn, spec)
        held = task.fields.get(name)
        may_replace = commands.has(CorrectSlot) or spec.kind in ("phone", "birth_date")
        if said and (
            not held or (may_replace and held.line != said.line and held.value != said.value)
        ):
            task.fields[name] = said
    if "reason" in task.fields and task.fields["reason"].line == turn.state.lines:
        task.visit_type = commands.value("visit_type") or task.visit_type
    elif "reason" in turn.flow(task).fields and not task.visit_type:
        task.visit_type = commands.value("visit_type")
    if "drugs" in commands.slots:
        refills.take_drugs(turn, task, commands.slots["drugs"])
    if refills.medication_field(turn, task):
        refills.take_details(turn, task)
    _take_which_visit(turn, task)
    return before != (task.fields, task.which_visit)


def _take_which_visit(turn: Turn, task: Task) -> None:
    commands = turn.commands
    task.all_visits = task.all_visits or bool(commands.value("all_visits"))
    if not (when := commands.value("visit")):
        return
    task.which_visit = when
    held = task.get("appointment")
    is_another = isinstance(held, Appointment) and not appointments.is_named(turn, held)
    if is_another and commands.has(Deny, CorrectSlot) and not task.accepted:
        del task.fields["appointment"]
        task.offers = ()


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
    held = task.fields[name]
    agrees = turn.confirms
    other: Value[Any] | None = None
    if spec.kind == "date":
        repeats = all(turn.commands.value(n) in (None, task.get(n)) for n in wishes.FIELDS)
        if not (agrees and repeats) and wishes.take(turn, task):
            return True
    elif spec.kind == "medication":
        words = refills.in_words(turn, task)
        take_unasked(turn, task)
        if words != refills.in_words(turn, task):
            task.rejections += 1
            return True
    elif spec.kind == "appointment":
        is_another = "visit" in turn.commands.slots and not appointments.is_named(turn, held.value)
        agrees = False if is_another else agrees and (turn.consents or None)
    elif spec.kind not in ("text", "yes_no") and (
        spec.kind != "name" or turn.said.corrects_a_name(held.value)
    ):
        other = turn.read_unasked(lambda each: parse(spec.kind, each, held.value))
    if not settle(task, name, other, agrees=agrees):
        return False
    if name not in task.fields and spec.kind == "name":
        task.refused_names[name] = (*task.refused_names.get(name, ()), held.value)
    if name not in task.fields and spec.kind == "medication":
        task.drugs = ()
    if task.rejections > _MAX_REJECTIONS:
        turn.to_staff("not_understood")
    return True
