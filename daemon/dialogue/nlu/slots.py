"""Parses the words that the encoder has tagged into the values of slots."""

import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import date, datetime, timedelta

from clinicline.daemon.dialogue.nlu.frame import Span
from clinicline.daemon.dialogue.nlu.utterance import Utterance
from clinicline.daemon.dialogue.state import LONGEST_WORDS
from clinicline.daemon.lang.en import wishes
from clinicline.daemon.lang.en.birth_dates import find_birth_date
from clinicline.daemon.lang.en.dates import soon
from clinicline.daemon.lang.en.normalise import phone_number
from clinicline.daemon.practice.interface import Block
from clinicline.daemon.triage.words import split_words
from clinicline.models.turn_labels import QUESTIONS, REQUESTS, Context

_AROUND_A_TIME = timedelta(hours=1)
_A_DOCTOR = re.compile(r"(?i)(?:dr\.?|doctor) ([a-z'-]{2,30})")
_MAY_BE_VIDEO = 0.25
_SHORT_ANSWER_WORDS = 4
_WORDS_WITHIN_A_NAME = 3

Parser = Callable[[Utterance], object]


def _told(said: Utterance, *tags: str) -> list[Span]:
    """Without those of a side question: "Are you open on Saturday?" asks for no Saturday."""
    if not said.means(*QUESTIONS) or said.means("recap"):
        return said.spans(*tags)
    has_more = said.means(*REQUESTS) or said.answer != "none"
    return [span for span in said.spans(*tags) if has_more and not span.in_question]


def _put_right(said: Utterance) -> list[Span]:
    """The second of "Not Tuesday, Thursday" is wanted. A list of two would have an "or"."""
    refused = _told(said, "not")
    if len(refused) != 2 or said.spans("want") or not (refused[0].place and refused[1].place):
        return []
    is_a_bare_comma = said.text[refused[0].place[1] : refused[1].place[0]].strip() == ","
    return refused[1:] if is_a_bare_comma and said.is_only_its_spans else []


def asks_for_a_time(said: Utterance) -> bool:
    """While one is being chosen, "Is there room at 12:30?" is answered by the next offer."""
    if said.context not in (Context.WHEN, Context.OFFER):
        return False
    hours = said.when(said.spans("want")).hours
    return bool(hours and hours.at)


def _without_birth_date(said: Utterance) -> str:
    return find_birth_date(said.text, said.today, expected=False)[1]


def _untagged(said: Utterance, near: date | None) -> wishes.When:
    phrases = wishes.plain_times_in(_without_birth_date(said), said.today)
    return wishes.when_in(phrases, said.today, near)


def _with_any_day(said: Utterance, when: wishes.When, near: date | None) -> wishes.When:
    """The turn answers "What day?", so any day in it is the one."""
    if when.days not in (None, soon(said.today)):
        return when
    plain = _untagged(said, near)
    return replace(when, days=plain.days, weekdays=plain.weekdays) if plain.days else when


def wanted(said: Utterance, near: date | None = None) -> wishes.When:
    spans = said.spans("want") if asks_for_a_time(said) else _told(said, "want")
    when = said.when(spans or _put_right(said), near)
    if said.spans("not") or (said.means(*QUESTIONS) and not spans):
        return when
    agrees = said.answer in ("yes", "first", "second")
    if said.context is Context.OFFER and agrees and not said.spans("want", "visit"):
        # A floor under the model: "Wednesday's fine" must never book the Monday.
        return _untagged(said, near)
    if said.context is not Context.WHEN or said.means("reschedule", "cancel"):
        return when
    if not said.frame.spans and said.answer == "none":
        when = replace(wishes.when_in([_without_birth_date(said)], said.today, near), hours=None)
    elif not spans:
        when = said.when(said.spans("visit"), near)
    elif not when.hours:
        when = replace(when, hours=said.when(said.spans("visit")).hours)
    return _with_any_day(said, when, near)


def _block(when: wishes.When) -> Block:
    block = Block()
    if when.weekdays:
        block = replace(block, weekdays=when.weekdays)
    elif days := when.days:
        block = Block(days.first, days.last, block.weekdays - days.but_not)
    if (hours := when.hours) and hours.at:
        end = datetime.combine(date.min, hours.at) + _AROUND_A_TIME
        return replace(block, start=hours.at, end=max(hours.at, end.time()))
    return replace(block, start=hours.start, end=hours.end) if hours else block


def _blocks(said: Utterance, near: date | None) -> tuple[Block, ...]:
    refused = (span for span in _told(said, "not") if span not in _put_right(said))
    found = (_block(said.when([span], near)) for span in refused)
    return tuple(block for block in found if block != Block())


def _visit(said: Utterance) -> wishes.When | None:
    when = said.when(said.spans("visit"))
    return when if when.days or when.hours else None


def wanted_provider(said: Utterance) -> str | None:
    """A doctor who is not listed keeps their name, so that the caller can be told so."""
    spans = _told(said, "provider")
    named = next(filter(None, (_A_DOCTOR.match(span.words) for span in spans)), None)
    return said.provider(spans) or (f"Dr. {named[1].title()}" if named else None)


def _words(tag: str) -> Callable[[Utterance], str]:
    def parse(said: Utterance) -> str:
        words = dict.fromkeys(" ".join(span.words.split()) for span in _told(said, tag))
        return ", ".join(words)[:LONGEST_WORDS]

    return parse


def _particular(tag: str) -> Parser:
    def parse(said: Utterance) -> str:
        words = _words(tag)(said)
        return "" if said.language.generic_words.issuperset(words.lower().split()) else words

    return parse


def _pharmacy(said: Utterance) -> str:
    """There is only one, though its name and its street may be tagged apart."""
    if not (spans := _told(said, "pharmacy")):
        return ""
    words = spans[0].words
    for before, after in itertools.pairwise(spans):
        gap = said.text[before.place[1] : after.place[0]] if before.place and after.place else "."
        if len(gap.split()) > _WORDS_WITHIN_A_NAME or re.search(r"[.?!]", gap):
            break
        words += gap + after.words
    return " ".join(words.split())[:LONGEST_WORDS]


def _drugs(said: Utterance) -> tuple[str, ...]:
    """In the caller's words. The refill flow looks them up on the patient's list."""
    words = tuple(span.words for span in _told(said, "drug"))
    is_bare = said.word_count <= _SHORT_ANSWER_WORDS and said.answer == "none"
    if is_bare and said.context is Context.MEDICATION and said.language.drugs.exactly(said.text):
        return (said.text.strip(" ."),)
    if said.context is Context.MEDICATION and (not words or is_bare or "," in said.spelt_out[:-2]):
        # A recogniser breaks a name into everyday words, which no tag may cover.
        return tuple(name for name, _ in said.language.drugs.find(said.spelt_out)) or words
    return words


def _visit_type(said: Utterance) -> str | None:
    """By the clinic's own words for each. The longest match wins: "well woman" over "exam"."""
    text = " , ".join(span.words for span in _told(said, "reason"))
    if not text and (said.context is Context.REASON or said.means("book")):
        text = said.text
    # A parent books "checkups".
    singular = re.sub(r"(?<=\w\w[^s])s\b", "", text)
    matches = said.language.script.visit_words.find(split_words(f"{text} . {singular}"))
    longest = max(matches, key=lambda match: match.end - match.start, default=None)
    return longest.label if longest else None


def _one_of(*labels: str) -> Parser:
    return lambda said: next((label for label in labels if said.means(label)), None)


def _medium(said: Utterance) -> object:
    """An offer says when it is for video, so a wrong guess is heard. A missed wish is not."""
    may_be_video = said.means("book") and said.frame.labels.get("video", 0) >= _MAY_BE_VIDEO
    return _one_of("video", "in_person")(said) or ("video" if may_be_video else None)


def _shifts(said: Utterance) -> tuple[str, ...]:
    shifts = ("earlier", "later", "other_day", "other_time", "same_day", "same_time")
    return tuple(filter(said.means, shifts))


def parsers(near: date | None) -> Iterator[tuple[str, Parser]]:
    """Each slot that a turn may fill without being asked. `near` is the day under discussion."""
    yield "date", lambda said: wanted(said, near).days
    yield "time", lambda said: wanted(said, near).hours
    yield "not_then", lambda said: _blocks(said, near)
    yield "shifts", _shifts
    yield "visit", _visit
    yield "provider", wanted_provider
    yield "not_provider", lambda said: said.provider(_told(said, "not_provider"))
    yield "which_provider", _one_of("any_provider", "other_provider")
    yield "gender", _one_of("woman", "man")
    yield "medium", _medium
    yield "delivery", _one_of("deliver", "pick_up")
    yield "visit_type", _visit_type
    yield "drugs", _drugs
    yield "phone", lambda said: phone_number(said.digits)
    yield "supply", lambda said: wishes.supply_in(_words("supply")(said))
    yield "reason", _particular("reason")
    yield "item", _particular("item")
    yield "pharmacy", _pharmacy
    for tag in ("late", "insurer"):
        yield tag, _words(tag)
    for label in ("last_slot", "out", "all_visits", "text"):
        yield label, _one_of(label)
