"""Turns the frames of a turn's readings into commands. It never guesses between two requests."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date

from clinicline.daemon.dialogue import commands
from clinicline.daemon.dialogue.commands import Command, Commands, Remark, Topic, Wanted
from clinicline.daemon.dialogue.nlu import slots
from clinicline.daemon.dialogue.nlu.utterance import LIKELY, Utterance
from clinicline.daemon.dialogue.state import SOMEONE
from clinicline.daemon.dialogue.turn import Turn
from clinicline.daemon.practice.interface import Appointment
from clinicline.models.turn_labels import (
    ACTS,
    DETAILS,
    FREE_CONTEXTS,
    QUESTIONS,
    REQUESTS,
    TAGS,
    Context,
)

# Asking costs a turn, and a wrong request costs the call.
_SURE = 0.85
# At the start of a call, with no other request in sight.
_SURE_IF_ALONE = 0.75
# A question changes nothing, so it needs less.
_SURE_OF_A_QUESTION = 0.6
_BESIDE_A_QUESTION = 0.4
_A_RIVAL = 0.3
_WORTH_ASKING = 0.15
# Where any words may be the answer.
_SURE_ANYWHERE = 0.92
# A clipped "yes" always sounds a little like "no", and asking a third time would not change that.
_OBJECTS_AGAIN = 0.3
_INVITING = (Context.OPEN, Context.ANYTHING_ELSE, Context.CHOICE)
_SCRAP_WORDS = 4
# With any of these, words that end in a question mark are a tentative answer.
_ANSWERING_TAGS = tuple(tag for tag in TAGS if tag not in ("reason", "item", "relation"))
_ANSWERING_DETAILS = tuple(name for name in DETAILS if name not in ("for_other", "video"))
_OF_OPENINGS = (Topic.HOURS, Topic.PROVIDERS)
_CHOICES = {"first": 0, "second": 1}
_NO_REQUEST = {*ACTS, *DETAILS, "symptom"}
# One visit cannot be meant in both of these ways.
_EITHER_OR = ({"book", "reschedule"}, {"cancel", "reschedule"}, {"cancel", "running_late"})
# The second of each pair does all that the first would.
_COVERED = {
    "next_visit": {"reschedule", "cancel", "confirm_visit", "running_late"},
    "confirm_visit": {"reschedule", "running_late"},
    "book": {"new_patient"},
}


def _mixed(readings: Sequence[Utterance]) -> dict[str, float]:
    """Each label's probability, over all that may have been said."""
    # A reading that means nothing is more likely misheard than one that asks for something.
    readings = [each for each in readings if each.has_a_meaning] or readings
    total = sum(each.probability for each in readings) or 1
    chances: dict[str, float] = {}
    for each in readings:
        for name, chance in each.frame.labels.items():
            chances[name] = chances.get(name, 0) + chance * each.probability / total
    return chances


def _candidates(chances: Mapping[str, float]) -> dict[str, float]:
    """The requests and questions, the likeliest first."""
    asked = {name: chance for name, chance in chances.items() if name not in _NO_REQUEST}
    topics = sorted(QUESTIONS, key=lambda name: -asked.get(name, 0))
    # Doubt about a question's topic is no doubt that it is a question.
    asked[topics[0]] = min(1, sum(asked.get(name, 0) for name in topics))
    asked |= {name: 0 for name in topics[1:] if asked.get(name, 0) < _SURE}
    return dict(sorted(asked.items(), key=lambda each: -each[1]))


def _meant(chances: Mapping[str, float], context: Context) -> tuple[list[str], tuple[str, ...]]:
    """What is sure, and what is not: one more request beside that, or else two to choose from."""
    asked = _candidates(chances)
    is_a_change = max(chances.get(name, 0) for name in ("correction", "another")) >= LIKELY
    is_free = context in FREE_CONTEXTS and not is_a_change

    def needed(name: str) -> float:
        if name == Wanted.CLINICAL and not is_free:
            return LIKELY
        if name in QUESTIONS or name in tuple(Wanted):
            return _SURE_OF_A_QUESTION
        return _SURE_ANYWHERE if is_free else _SURE

    sure = [name for name, chance in asked.items() if chance >= needed(name)]
    best, runner_up, *_ = asked
    rivals = [name for name in asked if name not in QUESTIONS and asked[name] >= _WORTH_ASKING]
    is_unrivalled = rivals == [best] and asked[best] >= _SURE_IF_ALONE
    if is_unrivalled and context is Context.OPEN and best not in sure:
        sure.insert(0, best)
    if not (sure or is_free) and best == Wanted.CLINICAL and asked[best] >= _A_RIVAL:
        # A nurse can sort out a caller who wanted something else.
        return [best], ()
    # "Can I get a note for work?" may ask for the policy and for the note.
    likely_from = _BESIDE_A_QUESTION if sure and {*sure} <= {*QUESTIONS} else LIKELY
    likely = [name for name in asked if name in sure or asked[name] >= likely_from]
    likely = [name for name in likely if _COVERED.get(name, set()).isdisjoint(sure)]
    sure = [name for name in sure if name in likely]
    for pair in _EITHER_OR:
        if pair <= {*likely} and chances.get("another", 0) < LIKELY and not is_free:
            return [], tuple(name for name in likely if name in pair)
    if is_free:
        return sure, ()
    if sure == ["confirm_visit"] and asked.get("running_late", 0) >= _A_RIVAL:
        # "I'll be there at half past" would tell staff the opposite.
        return [], ("confirm_visit", "running_late")
    if sure:
        return sure, tuple(name for name in likely if name not in (*sure, *QUESTIONS))[:1]
    least = _WORTH_ASKING if context in _INVITING else _A_RIVAL
    return [], tuple(name for name in (best, runner_up) if asked[name] >= least)


def first_intent(said: Utterance) -> str | None:
    """By its name in intents.toml."""
    sure, _ = _meant(_mixed([said]), said.context)
    if not sure:
        return "book" if said.means("symptom") else "goodbye" if said.means("goodbye") else None
    return "question" if sure[0] in QUESTIONS else sure[0]


def _question(said: Utterance, topic: Topic) -> commands.Ask:
    spans = said.spans("want")
    has_more = said.means(*REQUESTS) or said.answer != "none"
    days = said.when([span for span in spans if span.in_question or not has_more]).days
    insurer = next((span.words for span in said.spans("insurer")), "")
    # A few words may be only the end of the question.
    words = said.frame.question if said.frame.question.count(" ") > 1 else said.text
    return commands.Ask(topic, words, days, said.provider(said.spans("provider")), insurer)


def _likely_question(turn: Turn, chances: Mapping[str, float], unclear: tuple[str, ...]) -> str:
    """A question changes nothing, so it is answered on less, unless it may be a request."""
    said = turn.said
    topic = max(QUESTIONS, key=lambda name: chances.get(name, 0))
    if unclear:
        is_leaving = said.means("goodbye") and not said.asks
        return topic if unclear == (topic,) and not is_leaving else ""
    is_told = said.answer != "none" or said.means(*ACTS) or said.digits
    if is_told or said.context in FREE_CONTEXTS or not said.text.rstrip().endswith("?"):
        return ""
    # "And on Saturdays?" carries on the question before it.
    follows_on = {Topic.HOURS: "want", Topic.PROVIDERS: "want", Topic.INSURANCE: "insurer"}
    last = turn.state.last_topic
    if last in follows_on and not turn.state.open and said.spans(follows_on[Topic(last)]):
        return last
    is_an_answer = said.spans(*_ANSWERING_TAGS) or said.means(*_ANSWERING_DETAILS)
    return Topic.OTHER if said.word_count > _SCRAP_WORDS and not is_an_answer else ""


def _requests(turn: Turn, chances: Mapping[str, float]) -> Iterator[Command]:
    sure, unclear = _meant(chances, turn.said.context)
    is_another = chances.get("another", 0) >= LIKELY
    is_settled = is_another or turn.state.open or turn.said.given_frame
    if sure == ["book"] and turn.said.spans("visit") and not is_settled:
        # They speak of a visit that they have, and may not want a second.
        sure = []
        unclear = ("reschedule", "book")
    if "refill" in sure and turn.said.spans("pharmacy") and not turn.said.spans("insurer"):
        # The refill itself carries the new pharmacy.
        sure = [name for name in sure if name != "update_details" or is_another]
    if not sure and (topic := _likely_question(turn, chances, unclear)):
        sure = [topic]
        unclear = ()
    if slots.asks_for_a_time(turn.said) and turn.said.spans("want")[-1].in_question:
        sure = [name for name in sure if name not in _OF_OPENINGS]
    for name in turn.said.in_the_order_said(sure):
        if name in QUESTIONS:
            yield _question(turn.said, Topic(name))
        elif name in tuple(Wanted):
            yield commands.Handoff(Wanted(name))
        else:
            yield commands.StartFlow(name, round(chances[name], 2), is_another)
    if unclear:
        yield commands.Unclear(unclear)


def _answer(turn: Turn, *, checks_a_fact: bool) -> Iterator[Command]:
    said = turn.said
    shares = defaultdict[str, float](float)
    plain = defaultdict[str, float](float)
    for each in turn.readings:
        shares[each.answer] += each.probability
        plain[each.answer] += each.probability * each.answers_plainly
    if said.answer == "no":
        yield commands.Deny()
    elif said.answer == "unsure":
        yield commands.DontKnow()
    elif said.answer != "none" and shares["no"] < _OBJECTS_AGAIN:
        hedges = said.has_any(turn.language.hedges)
        is_plain = plain[said.answer] > LIKELY and not (shares["no"] or hedges)
        if turn.state.misses and said.answers_plainly:
            # They have been asked for a yes or a no, and a garbled sentence is neither.
            is_plain = is_plain or said.has_any(turn.language.plain_yeses)
        yield commands.Affirm(is_plain and not checks_a_fact, _CHOICES.get(said.answer))


def _day_under_discussion(turn: Turn) -> date | None:
    """A bare "Thursday" is in the same week."""
    task = turn.state.task or turn.state.last_visit
    if task and task.last_offered:
        return task.last_offered.start.date()
    if task and isinstance(visit := task.get("appointment"), Appointment):
        return visit.slot.start.date()
    days = turn.said.when(turn.said.spans("visit")).days
    return days.first if days else None


def _slots(turn: Turn, *, corrects: bool) -> Iterator[Command]:
    near = _day_under_discussion(turn)
    was_asked = {Context.WHEN: ("date", "time"), Context.MEDICATION: ("drugs",)}
    for name, parse in slots.parsers(near):
        read = turn.read if name in was_asked.get(turn.said.context, ()) else turn.read_unasked
        if name == "not_then" and turn.said.spans("want") and not turn.said.spans("not"):
            # A less likely reading must not rule out, for the whole call, what was asked for.
            continue
        if value := read(parse):
            yield (commands.CorrectSlot if corrects else commands.SetSlot)(name, value)


def _patient(said: Utterance, meant: set[str]) -> Iterator[Command]:
    if "for_other" in meant:
        relation = next((span.words.lower() for span in said.spans("relation")), SOMEONE)
        count = max(2, len(said.patient_names)) if "several" in meant else 1
        yield commands.SetPatient(relation.removesuffix("'s"), count, "another" in meant)
    elif "for_self" in meant:
        yield commands.SetPatient("")


def _conversation(meant: set[str], chances: Mapping[str, float]) -> Iterator[Command]:
    if meant & {"repeat", "slower"}:
        yield commands.Repeat(slower="slower" in meant)
    if "wait" in meant:
        yield commands.Wait()
    if "never_mind" in meant:
        yield commands.CancelFlow(chances["never_mind"] >= _SURE_ANYWHERE)
    yield from (commands.SmallTalk(remark) for remark in Remark if remark in meant)


def interpret(turn: Turn) -> Commands:
    said = turn.said
    chances = _mixed(turn.readings)
    meant = {name for name, chance in chances.items() if chance >= LIKELY}
    is_asked_again = said.context is Context.ANYTHING_ELSE and turn.state.misses
    parting = chances.get("thanks", 0) + chances.get("goodbye", 0)
    if parting >= (_A_RIVAL if is_asked_again else LIKELY) and "goodbye" not in meant:
        meant.add("thanks")
    # Whoever may be ringing for someone else must show that they are allowed to.
    if chances.get("for_other", 0) >= _A_RIVAL and not turn.state.identity.verified:
        meant.add("for_other")
    # Nor must their own request go on a relative's record.
    if chances.get("for_self", 0) >= _A_RIVAL:
        meant.add("for_self")
    requests = list(_requests(turn, chances))
    is_only_asking = said.text.rstrip().endswith("?") and not requests and not turn.state.misses
    checks_a_fact = is_only_asking or bool(meant & {Topic.VISIT, Topic.RECAP})
    return Commands(
        [
            *requests,
            *_answer(turn, checks_a_fact=checks_a_fact),
            *_slots(turn, corrects="correction" in meant),
            *_patient(said, meant),
            *_conversation(meant, chances),
        ]
    )
