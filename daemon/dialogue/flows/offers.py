"""Offers one or two times, and takes the answer."""

from datetime import timedelta

from clinicline.daemon.dialogue.commands import Affirm, Deny, DontKnow, Remark, Wait
from clinicline.daemon.dialogue.flows import searches, visits, wishes
from clinicline.daemon.dialogue.jobs import JobFailed, Steps
from clinicline.daemon.dialogue.nlg import spoken_forms
from clinicline.daemon.dialogue.nlu.evidence import is_sure
from clinicline.daemon.dialogue.state import Limits, Offer, Task
from clinicline.daemon.dialogue.turn import Turn
from clinicline.daemon.dialogue.view import plain_value

OFFER = "offer"
OPENING_DECLINED = "opening_declined"
_MAX_OFFERS = 8
# Whoever cannot come at nine is not offered ten past.
_THAT_TIME = timedelta(minutes=25)


def _say(turn: Turn, task: Task) -> None:
    schedule = turn.script.schedule
    first, *others = (each.slot for each in task.offers)
    task.last_offered = first
    task.latest_offered = max(
        s.start for s in (first, *others) if s.start.date() == first.start.date()
    )
    details = {"start": plain_value(first.start), "provider": first.provider}
    words = {"visit": spoken_forms.visit(first, schedule)}
    phrase = "offer_move" if "appointment" in task.fields else "offer"
    for other in others:
        details |= {"second_start": plain_value(other.start), "second_provider": other.provider}
        words["other"] = spoken_forms.other_visit(other, first, schedule)
        phrase += "_two"
    turn.event("offered", **details)
    turn.ask("slot", "yes_no", OFFER, turn.phrase(phrase, **words))


def step(turn: Turn, task: Task) -> Steps[None]:
    wishes.shift(turn, task)
    if task.get("date").last < turn.now.date():
        turn.say("no_such_day")
        del task.fields["date"]
    elif task.trouble or not turn.settings.practice.schedule_is_real:
        visits.ask_staff_for_a_time(turn, task)
    elif task.accepted:
        yield from visits.book(turn, task, task.accepted)
    else:
        try:
            task.offers = task.offers or (yield from searches.find_offers(turn, task))
        except JobFailed as failure:
            if not failure.trouble:
                raise
            turn.tell_of_trouble(task, failure.trouble)
            return
        if task.offers:
            _say(turn, task)
        elif turn.state.limits != Limits() and not turn.must_be_today(task):
            turn.state.limits = Limits()
            turn.say("nothing_then")
            turn.ask("date", "date", "date", turn.phrase("other_time"))
        else:
            turn.to_staff("no_opening")


def _still_fitting(turn: Turn, task: Task) -> list[Offer]:
    """Those on offer that agree with all that the caller has just said."""
    commands = turn.commands
    kinds = turn.script.schedule.visit
    medium = commands.value("medium")
    yes = commands.first(Affirm)
    is_chosen = yes and yes.choice is not None
    wants_others = commands.value("shifts") or commands.value("which_provider") == "other_provider"
    if (wants_others or commands.value("last_slot")) and not is_chosen:
        return []
    offers = (
        task.offers[yes.choice : yes.choice + 1] if yes and yes.choice is not None else task.offers
    )
    return [
        offer
        for offer in offers
        if wishes.fits(offer.slot, commands.slots)
        and wishes.is_within(turn.state.limits, offer.slot, turn)
        and (not medium or kinds[offer.slot.visit_type].video == (medium == "video"))
    ]


def _names_a_time(turn: Turn) -> bool:
    """ "The 2:30" takes that one, but "2:30?" and "Tuesday" only point at it."""
    commands = turn.commands
    said = turn.said
    hours = commands.value("time")
    are_sure = all(is_sure(held) for name, held in commands.slots.items() if name in wishes.FIELDS)
    has_doubts = said.asks or any(each.may_object for each in turn.readings)
    has_doubts = has_doubts or said.has_any(turn.language.hedges)
    is_taken = commands.has(Affirm) or (said.is_only_its_spans and not commands.has(Wait))
    return bool(hours and hours.at) and are_sure and is_taken and not has_doubts


def _turn_down(turn: Turn, task: Task) -> None:
    commands = turn.commands
    refused = tuple(searches.around(offer.slot.start, _THAT_TIME) for offer in task.offers)
    keeps_the_time = commands.slots.keys() & {"provider", "which_provider", "gender", "medium"}
    has_wishes = wishes.take(turn, task)
    if (commands.has(Deny) and not keeps_the_time) or not has_wishes or task.shifts:
        task.refused += refused
    task.offers = ()
    task.rejections += 1
    if task.is_a_freed_slot:
        task.is_a_freed_slot = False
        turn.event(OPENING_DECLINED)
        if not commands.slots.keys() & {"date", "time"}:
            turn.state.open.remove(task)
            turn.say("kept" if "appointment" in task.fields else "dropped")
    elif task.rejections >= _MAX_OFFERS:
        turn.to_staff("no_suitable_time")
    elif not has_wishes:
        turn.ask("date", "date", "date", turn.phrase("other_time"))


def take_answer(turn: Turn, task: Task) -> bool:
    """False if the turn neither takes a time nor turns them down."""
    commands = turn.commands
    fitting = _still_fitting(turn, task)
    if not fitting or (commands.has(Deny) and len(fitting) == len(task.offers)):
        if commands.has(Deny) and commands.remarks(Remark.GOODBYE) and not wishes.are_in(turn):
            return False
        _turn_down(turn, task)
        return True
    # "The 8 o'clock" may be either of two days'.
    is_either = len(fitting) > 1 and commands.value("time") and commands.value("time").at
    if (turn.consents and not is_either) or (len(fitting) == 1 and _names_a_time(turn)):
        task.accepted = fitting[0]
        task.last_offered = fitting[0].slot
        return True
    if is_either or ("date" in commands.slots and "time" not in commands.slots):
        # They like the day or the hour, and will hear the first such time alone.
        fitting = fitting[:1]
    is_narrowed = len(fitting) < len(task.offers)
    task.offers = tuple(fitting)
    return is_narrowed or (wishes.are_in(turn) and not commands.has(Affirm, DontKnow))
