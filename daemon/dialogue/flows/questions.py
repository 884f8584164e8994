"""Side questions. They are answered from the settings, the call's state or the clinic's pages."""

from clinicline.daemon.dialogue.commands import Affirm, Ask, StartFlow, Topic, Unclear
from clinicline.daemon.dialogue.flows import handoffs, refills, requests
from clinicline.daemon.dialogue.jobs import FindPassage, Steps, ask
from clinicline.daemon.dialogue.nlg import practice_facts
from clinicline.daemon.dialogue.state import LONGEST_WORDS
from clinicline.daemon.dialogue.turn import Turn
from clinicline.daemon.lang.en.name_matching import letters
from clinicline.daemon.lang.en.question_forms import resolved
from clinicline.daemon.lang.templates import sentences

_MOST_UNANSWERED = 3
# "I won't be charged, will I?" sounds much like "So it is cancelled?".
_MAY_BE_OTHER = 0.2
_OFTEN_OTHER = 0.4


def _from_the_settings(turn: Turn, question: Ask) -> str | None:
    clinic = turn.settings.clinic
    task = turn.state.task
    match question.topic:
        case Topic.HOURS:
            return practice_facts.hours(
                turn.phrase, clinic, turn.now, question.days, question.words
            )
        case Topic.ADDRESS:
            return practice_facts.address(turn.phrase, clinic)
        case Topic.INSURANCE:
            return practice_facts.insurance(turn.phrase, clinic, question.insurer)
        case Topic.PROVIDERS:
            schedule = turn.script.schedule
            # "Is he out next week?" is about the one who was asked for.
            provider = question.provider or (
                task.get("provider") if task and question.days else None
            )
            provider = provider if provider in schedule.provider else None
            today = turn.now.date()
            return practice_facts.providers(
                turn.phrase, schedule, clinic, provider, question.days, today
            )
    return None


def _about_the_visit(turn: Turn) -> bool:
    """The one on offer, or just booked. False if there is none."""
    task = turn.state.task
    last = turn.state.last_visit
    held = task.get("appointment") if task else None
    visit = held or (last.result if last else None)
    slot = task.last_offered if task and task.last_offered else visit and visit.slot
    if not slot:
        return False
    schedule = turn.script.schedule
    kind = schedule.visit.get(slot.visit_type)
    turn.say(
        "visit_by_video" if kind and kind.video else "visit_in_person",
        minutes=str(round((slot.end - slot.start).total_seconds() / 60)),
        provider=schedule.name_of(slot.provider),
    )
    if task and task.offers and not task.refused and not task.offers[0].search.near:
        turn.say("is_the_first")
    return True


def _recap(turn: Turn) -> bool:
    """The facts again, and never a bare yes, since the question may have them wrong."""
    state = turn.state
    done = [task for task in state.finished if task.told]
    if state.open and not (state.task and state.task.accepted):
        if not done and not turn.reply.sentences:
            turn.say("nothing_done")
        return True
    for task in done[-2:]:
        if task.drugs:
            turn.say("passed_on", details=refills.in_words(turn, task))
        turn.speak(task.told)
    return bool(done or state.open)


def read_out(turn: Turn, question: str, naming: str = "") -> Steps[bool]:
    """False if the clinic's pages have no answer, or only the one that did not help just now."""
    found = yield from ask(FindPassage(question))
    if not found or set(sentences(found.passage.text)) <= set(turn.state.last_reply):
        return False
    passage = found.passage
    if letters(naming) not in letters(f"{passage.heading} {passage.text}"):
        return False
    source = {"file": passage.file, "heading": passage.heading, "text": passage.text}
    turn.event("answered", **source, score=found.score)
    turn.state.done.append(f"read out {passage.file}: {passage.heading}")
    turn.speak(passage.text)
    return True


def _thing_in_hand(turn: Turn) -> str:
    state = turn.state
    if not (task := state.task or (state.finished[-1] if state.finished else None)):
        return ""
    slot = task.result.slot if task.result else task.last_offered
    schedule = turn.script.schedule
    visit_type = slot.visit_type if slot else task.visit_type or schedule.usual_visit
    is_a_visit = task.flow != "running_late" and visit_type != schedule.usual_visit
    if is_a_visit and (kind := schedule.visit.get(visit_type)):
        return kind.name or visit_type.replace("_", " ")
    return turn.flow(task).thing


def _look_in_the_pages(turn: Turn, question: Ask) -> Steps[bool]:
    """ "Is there a fee for that?" is looked up with what "that" is."""
    thing = _thing_in_hand(turn)
    whole = resolved(question.words, thing) if thing else None
    if (yield from read_out(turn, whole or question.words)):
        return True
    # What led up to it may say what it is about.
    is_all_about_it = turn.words != question.words and not turn.commands.has(StartFlow, Affirm)
    return is_all_about_it and (yield from read_out(turn, turn.words))


def try_a_likely_one(turn: Turn) -> Steps[bool]:
    """If the pages answer what may be a question, the caller need not be asked what they meant."""
    unclear = turn.commands.first(Unclear)
    is_likely = unclear and Topic.OTHER in unclear.between and turn.said.asks
    if not (is_likely and turn.settings.flows.questions):
        return False
    if not (yield from _look_in_the_pages(turn, Ask(Topic.OTHER, turn.words))):
        return False
    turn.state.wants.append(turn.words)
    turn.commands.drop(lambda command: command is unclear)
    return True


def _tell(turn: Turn, question: Ask) -> Steps[bool]:
    """From the settings or the pages. False if neither has the answer."""
    words = _from_the_settings(turn, question)
    # "How do I know that you are open when it snows?" is not asking for the hours.
    is_general = question.topic in (Topic.HOURS, Topic.PROVIDERS) and not question.days
    may_be_on_a_page = is_general and turn.said.frame.labels.get(Topic.OTHER, 0) >= _OFTEN_OTHER
    # Workers' compensation is on no list of insurers, but a page may speak of it.
    is_unlisted = words == turn.phrase("insurer_unknown")
    naming = question.insurer if is_unlisted else ""
    if (is_unlisted or may_be_on_a_page) and (yield from read_out(turn, question.words, naming)):
        return True
    if not words:
        return (yield from _look_in_the_pages(turn, question))
    heading = question.topic.removeprefix("ask_")
    turn.event("answered", file="clinicline.toml", heading=heading, text=words, score=0)
    turn.state.done.append(f"told the clinic's {heading}")
    turn.speak(words)
    return True


def _have_no_answer(turn: Turn) -> None:
    state = turn.state
    state.unanswered += 1
    turn.event("unanswered")
    if state.open or turn.has_replied:
        turn.say("no_answer")
        state.has_open_question = True
    elif state.unanswered >= _MOST_UNANSWERED:
        turn.say("no_answer")
        handoffs.to_person(turn, "staff", "question_not_answered")
    else:
        turn.confirm("wants_staff", turn.phrase("no_passage"))


def answer(turn: Turn, question: Ask) -> Steps[None]:
    """The answer comes before whatever else the turn has led to."""
    state = turn.state
    state.last_topic = question.topic
    may_be_policy = turn.said.frame.labels.get(Topic.OTHER, 0) >= _MAY_BE_OTHER
    is_of_the_call = question.topic in (Topic.RECAP, Topic.VISIT)
    if is_of_the_call and may_be_policy and turn.settings.flows.questions:
        is_in_the_pages = yield from _look_in_the_pages(turn, question)
        if is_in_the_pages:
            return
    if question.topic is Topic.RECAP and _recap(turn):
        return
    if question.topic is Topic.VISIT and _about_the_visit(turn):
        return
    if is_of_the_call and not (state.open or state.wants):
        # Nothing has been spoken of, so it is about a visit that they already have.
        requests.start(turn, StartFlow("next_visit"))
        return
    state.wants.append(question.words[:LONGEST_WORDS])
    if not turn.settings.flows.questions:
        handoffs.to_person(turn, "staff", "question")
        return
    rest = turn.reply.sentences if turn.reply.asked else []
    turn.reply.sentences = [] if turn.reply.asked else turn.reply.sentences
    if not (yield from _tell(turn, question)):
        _have_no_answer(turn)
    turn.reply.sentences += rest
