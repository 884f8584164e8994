"""Gives the request in hand the answer to its question, and whatever else came with it."""

from clinicline.daemon.dialogue.commands import (
    Affirm,
    Ask,
    CancelFlow,
    Command,
    Deny,
    DontKnow,
    Handoff,
    Remark,
    SetSlot,
    SmallTalk,
    StartFlow,
    Topic,
    Wanted,
)
from clinicline.daemon.dialogue.flows import (
    fields,
    identity,
    offers,
    patients,
    refills,
    texts,
    wishes,
)
from clinicline.daemon.dialogue.state import IDENTITY_QUESTIONS, Task
from clinicline.daemon.dialogue.turn import Turn
from clinicline.daemon.lang.en.question_forms import is_a_question

_ANSWER_WORDS = 5
_REMARK_WORDS = 8
_OF_A_TIME = (*wishes.FIELDS, "shifts")


def set_aside_what_is_only_an_answer(turn: Turn) -> None:
    """A message may be about anything, and is not acted on."""
    state = turn.state
    spec = turn.script.flows.field.get(state.asking.subject)
    if not (state.task and spec and spec.kind == state.asking.kind):
        return
    said = turn.said
    is_bare = said.word_count <= _ANSWER_WORDS and said.frame.spans and said.is_only_its_spans
    if spec.kind == "text" and is_bare and not is_a_question(said.text):
        # "Cigna" does not ask whether it is accepted.
        turn.commands.drop(lambda command: isinstance(command, Ask))
    if not spec.verbatim:
        return
    is_meant = turn.said.means("correction", "another")

    def is_part_of_it(command: Command) -> bool:
        if isinstance(command, Handoff):
            return command.why in (Wanted.CLINICAL, Wanted.PROFESSIONAL)
        if isinstance(command, Ask):
            return state.asking.subject == "message" or command.topic in (Topic.OTHER, Topic.RECAP)
        if isinstance(command, CancelFlow) or command == SmallTalk(Remark.GOODBYE):
            return turn.said.word_count > _REMARK_WORDS
        return isinstance(command, StartFlow) and not is_meant

    if Handoff(Wanted.CLINICAL) in turn.commands.every(Handoff):
        state.task.to = "nurse"
    turn.commands.drop(is_part_of_it)


def _of_identity(turn: Turn) -> bool:
    is_only_a_question = turn.commands.has(Ask) and not turn.said.spans("me", "patient", "born")
    is_only_a_request = turn.commands.has(StartFlow) and not turn.said.spans(
        "me", "patient", "born"
    )
    is_for_someone = patients.turn_to_the_one_named(turn)
    answered = not (is_only_a_question or is_only_a_request) and identity.take_details(turn)
    if turn.state.asking.subject == "identity" and (answered or turn.confirms is not None):
        if turn.state.identity.name:
            identity.on_read_back(turn, agreed=bool(turn.confirms), corrected=answered)
        return True
    return answered or is_for_someone


def _when_it_is_left_open(turn: Turn, task: Task) -> bool:
    """Any day will do for a caller who is not sure, or who only names a provider."""
    commands = turn.commands
    if commands.has(Deny) and not wishes.are_in(turn):
        if task is not turn.state.same_day_booking or not task.last_offered:
            return False
        # They may never have asked for a visit.
        turn.state.open.remove(task)
        turn.say("dropped")
        return True
    if not (wishes.take(turn, task) or commands.has(DontKnow)):
        return False
    wishes.shift(turn, task)
    wishes.suppose_soon(turn, task)
    return True


def _of_the_question(turn: Turn, task: Task) -> bool:
    commands = turn.commands
    asking = turn.state.asking
    if asking.subject == offers.OFFER and task.offers:
        return offers.take_answer(turn, task)
    if asking.subject == texts.WAITLIST:
        return texts.take_consent(turn, task)
    if asking.name == "confirm" and asking.subject in task.fields:
        return fields.on_read_back(turn, task, asking.subject)
    if asking.kind == "date":
        return _when_it_is_left_open(turn, task)
    is_about_something_else = commands.has(Ask, CancelFlow) or bool({*commands.flows} - {task.flow})
    if asking.kind == "text" and commands.remarks(Remark.GOODBYE) and not commands.slots:
        is_about_something_else = not commands.has(Deny)
    if asking.subject in turn.flow(task).fields and not is_about_something_else:
        return fields.take_answer(turn, task, asking.subject)
    return False


def _beside_identity(turn: Turn, task: Task, *, is_all_its_own: bool) -> bool:
    commands = turn.commands
    who = turn.state.identity
    flow = turn.flow(task)
    is_free_text = turn.state.asking.kind == "text"
    if flow.verify and is_all_its_own:
        patients.turn_to_the_one_named(turn)
    is_for_another = who is not turn.state.identity
    answered = (is_for_another and not is_free_text) or _of_the_question(turn, task)
    if flow.verify and task in turn.state.open:
        answered |= identity.take_details(turn)
    is_a_story = not is_free_text and turn.said.word_count > _ANSWER_WORDS
    if is_a_story and flow.then == "request" and not commands.has(Ask, StartFlow):
        task.remarks = (*task.remarks[-2:], turn.words)
    return answered


def _leave_times_to_the_new_request(turn: Turn, task: Task) -> None:
    """Unless they pick one of the times on offer, as in "The 2:30, and one for my son too"."""
    commands = turn.commands
    picks = any(wishes.fits(offer.slot, commands.slots) for offer in task.offers)
    if not (picks and turn.state.asking.subject == offers.OFFER):
        if len(task.offers) > 1 and "time" in commands.slots:
            commands.drop(lambda each: isinstance(each, Affirm))
        commands.drop(lambda each: isinstance(each, SetSlot) and each.name in _OF_A_TIME)


def take(turn: Turn, task: Task, begun: list[Task]) -> bool:
    """True if the turn has moved the task on. `begun` are those that the same turn asked for."""
    state = turn.state
    commands = turn.commands
    subject = state.asking.subject
    flow = turn.flow(task)
    if any(turn.flow(each).then == "offer" for each in begun):
        _leave_times_to_the_new_request(turn, task)
    if any(each.drugs or each.flow == "refill" for each in begun):
        commands.drop(lambda each: isinstance(each, SetSlot) and each.name in refills.SLOTS)
    if subject in IDENTITY_QUESTIONS and flow.verify:
        answered = _of_identity(turn)
    else:
        answered = _beside_identity(turn, task, is_all_its_own=not begun)
    if task not in state.open or task.accepted:
        return answered
    if flow.then in ("offer", "waitlist") and subject not in (offers.OFFER, texts.WAITLIST, "date"):
        answered |= wishes.take(turn, task)
    if not begun:
        answered |= fields.take_unasked(turn, task)
    # Some callers say yes to a read-back that never came.
    is_left_over = commands.has(Affirm) and state.identity.was_not_read_back == state.lines - 1
    return answered or is_left_over
