"""Answers from the settings: hours, address, providers and insurers.

Each function returns the words to say, or None if the settings do not hold the fact.
"""

from collections.abc import Iterator
from datetime import date, datetime

from clinicline.daemon.dialogue.nlg import opening_times
from clinicline.daemon.dialogue.nlg.spoken_lists import Say, dated, days_of, listed, weekdays
from clinicline.daemon.lang.en.dates import Days
from clinicline.daemon.lang.en.holidays import holidays_in, mentions
from clinicline.daemon.lang.en.hours_wording import ASKS_HOLIDAYS, ASKS_LUNCH, ASKS_NOW
from clinicline.daemon.lang.en.insurers import Relation, relation, separate
from clinicline.daemon.settings.closures import Closure
from clinicline.daemon.settings.content.schedule import ANY_AGE, Provider, Schedule
from clinicline.daemon.settings.hours import ClinicSettings

# A listener cannot hold more than this.
_MOST_NAMES = 8
_MOST_DAYS = 7
_DAYS_LOOKED_AT = 14


def hours(
    say: Say, clinic: ClinicSettings, now: datetime, days: Days | None, words: str
) -> str | None:
    now = clinic.local_time(now)
    today = now.date()
    for closure in clinic.closures:
        if _asks_about(words, closure) and (
            closed := opening_times.closed_for(say, closure, today)
        ):
            return closed
    if holidays := holidays_in(words):
        return opening_times.on_holidays(say, clinic, holidays, today)
    if not days and ASKS_HOLIDAYS.search(words):
        return opening_times.coming_closures(say, clinic, today)
    if not days and ASKS_NOW.search(words):
        days = Days(today, today)
    asked = days_of(days, today, _MOST_DAYS + 1) if days else []
    if len(asked) == 1:
        answer = opening_times.on_day(say, clinic, asked[0], now)
    elif 1 < len(asked) <= _MOST_DAYS:
        answer = opening_times.on_days(say, clinic, asked)
    else:
        answer = opening_times.usual_week(say, clinic, asked[0] if asked else today)
    if answer and ASKS_LUNCH.search(words) and opening_times.is_open_over_lunch(clinic):
        return f"{say('open_over_lunch')} {answer}"
    return answer


def _asks_about(words: str, closure: Closure) -> bool:
    """A closure called "Christmas" does not answer for Christmas Eve."""
    return mentions(words, closure.name) and holidays_in(words) == holidays_in(closure.name)


def address(say: Say, clinic: ClinicSettings) -> str | None:
    return say("our_address", address=clinic.address) if clinic.address else None


def _names(say: Say, names: list[str]) -> str:
    if len(names) > _MOST_NAMES:
        return say("list_cut_short", some=", ".join(names[:_MOST_NAMES]))
    return listed(say, names)


def _ages(say: Say, provider: Provider) -> str:
    youngest = str(provider.youngest)
    oldest = str(provider.oldest)
    if provider.oldest >= ANY_AGE:
        return say("ages_from", youngest=youngest) if provider.youngest else say("ages_all")
    if provider.youngest:
        return say("ages_between", youngest=youngest, oldest=oldest)
    return say("ages_up_to", oldest=oldest)


def _has_hours(provider: Provider, clinic: ClinicSettings) -> bool:
    return bool(clinic.hours if provider.hours is None else provider.hours)


def _about_everyone(say: Say, everyone: list[Provider]) -> Iterator[str]:
    yield say("our_providers", names=_names(say, [each.name for each in everyone]))
    taking = [each.name for each in everyone if each.takes_new_patients]
    if len(taking) == len(everyone):
        yield say("all_take_new_patients")
    elif taking:
        yield say("some_take_new_patients", names=_names(say, taking))
    else:
        yield say("none_take_new_patients")
    by_ages: dict[str, list[str]] = {}
    for each in everyone:
        by_ages.setdefault(_ages(say, each), []).append(each.name)
    for ages, names in by_ages.items():
        if len(by_ages) == 1:
            yield say("we_see_ages", ages=ages)
        else:
            key = "provider_sees_ages" if len(names) == 1 else "providers_see_ages"
            yield say(key, name=_names(say, names), ages=ages)


def _about_one(say: Say, provider: Provider) -> Iterator[str]:
    key = "takes_new_patients" if provider.takes_new_patients else "takes_no_new_patients"
    yield say(key, name=provider.name)
    yield say("provider_sees_ages", name=provider.name, ages=_ages(say, provider))


def _when_in(
    say: Say, schedule: Schedule, clinic: ClinicSettings, key: str, asked: list[date]
) -> Iterator[str]:
    provider = schedule.provider[key]
    present = [day for day in asked if schedule.bookable_spans(key, day, clinic)]
    usual = [number for number in range(7) if provider.usual_spans(number, clinic)]
    absent = [day for day in asked if day not in present and day.weekday() in usual]
    if not present:
        absent = asked
    if absent:
        yield say("provider_away", name=provider.name, days=dated(say, absent))
    if present:
        yield say("provider_in", name=provider.name, days=dated(say, present))
    elif usual:
        yield say("provider_usually_in", name=provider.name, days=weekdays(say, usual))


def providers(
    say: Say,
    schedule: Schedule,
    clinic: ClinicSettings,
    provider: str | None,
    days: Days | None,
    today: date,
) -> str | None:
    """`provider` is a key of the schedule's providers."""
    everyone = schedule.provider
    if not everyone or (provider and provider not in everyone):
        return None
    asked = days_of(days, today, _DAYS_LOOKED_AT) if days else []
    if provider and asked:
        if not _has_hours(everyone[provider], clinic):
            return None
        return " ".join(_when_in(say, schedule, clinic, provider, asked))
    if provider:
        when = _when_in(say, schedule, clinic, provider, [])
        return " ".join([*when, *_about_one(say, everyone[provider])])
    if not asked:
        return " ".join(_about_everyone(say, list(everyone.values())))
    if not all(_has_hours(each, clinic) for each in everyone.values()):
        return None
    present = [
        each.name
        for key, each in everyone.items()
        if any(schedule.bookable_spans(key, day, clinic) for day in asked)
    ]
    if not present:
        return say("no_provider_in", days=dated(say, asked))
    return say("providers_in", days=dated(say, asked), names=_names(say, present))


def _on_the_lists(
    clinic: ClinicSettings, insurer: str, *wanted: Relation
) -> tuple[list[str], list[str]]:
    """The accepted and the refused entries that are so related to it."""
    return (
        [each for each in clinic.insurers if relation(insurer, each) in wanted],
        [each for each in clinic.insurers_not_accepted if relation(insurer, each) in wanted],
    )


def _entries_for(clinic: ClinicSettings, insurer: str) -> tuple[list[str], list[str]]:
    exact = _on_the_lists(clinic, insurer, Relation.EXACT)
    return exact if any(exact) else _on_the_lists(clinic, insurer, Relation.SAME)


def _statements(say: Say, accepted: list[str], refused: list[str]) -> Iterator[str]:
    if accepted:
        yield say("insurers_accepted", insurers=_names(say, accepted))
    if refused:
        yield say("insurers_refused", insurers=_names(say, refused))


def _about_insurer(say: Say, clinic: ClinicSettings, insurer: str) -> Iterator[str]:
    accepted, refused = _entries_for(clinic, insurer)
    if accepted or refused:
        # Its own plans are named only where they are the exception.
        plans = _on_the_lists(clinic, insurer, Relation.ITS_PLAN)
        yield from _statements(say, accepted, refused)
        yield from _statements(say, [] if accepted else plans[0], [] if refused else plans[1])
    elif any(related := _on_the_lists(clinic, insurer, Relation.ITS_PLAN, Relation.ITS_INSURER)):
        yield from _statements(say, *related)
        yield say("insurer_plan_unknown")
    else:
        yield say("insurer_unknown")


def insurance(say: Say, clinic: ClinicSettings, insurer: str) -> str | None:
    """Only the clinic's own entries are spoken, never what the caller was heard to say."""
    named = [insurer] if any(_entries_for(clinic, insurer)) else separate(insurer)
    if not clinic.insurers and not any(refuses(clinic, each) for each in named):
        return None
    if not named:
        return say("insurers_accepted", insurers=_names(say, list(clinic.insurers)))
    if len(named) == 1:
        return " ".join(_about_insurer(say, clinic, named[0]))
    answers = [text for each in named for text in _about_insurer(say, clinic, each)]
    unknown = say("insurer_unknown")
    known = list(dict.fromkeys(text for text in answers if text != unknown))
    if known and unknown in answers:
        known.append(say("other_insurer_unknown"))
    return " ".join(known) or unknown


def refuses(clinic: ClinicSettings, insurer: str) -> bool:
    """True only if the settings say so of this very insurer or plan."""
    accepted, refused = _entries_for(clinic, insurer)
    has_accepted_plan = _on_the_lists(clinic, insurer, Relation.ITS_PLAN)[0]
    return bool(refused) and not accepted and not has_accepted_plan
