"""What the better recogniser is told to expect. Triage's own pass is never steered."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from clinicline.daemon.dialogue.state import Asking
from clinicline.models.asr_questions import Question
from clinicline.models.hypothesis import BEAMS, Steer

if TYPE_CHECKING:
    from clinicline.daemon.settings.snapshot import Snapshot

_MOST_PROVIDERS = 8
_MOST_DRUGS = 8
# Each costs a pass of the decoder.
_MOST_CHOICES = 6
# Whisper has seldom met a drug's name. It needs no such help with yes and no.
_OWN_DRUG_ODDS = 10
_BY_KIND = {
    "intent": Question.OPEN,
    "name": Question.NAME,
    "last_name": Question.NAME,
    "birth_date": Question.BIRTH_DATE,
    "phone": Question.NUMBER,
    "digits": Question.NUMBER,
    "yes_no": Question.YES_NO,
    "date": Question.DAY,
    "appointment": Question.DAY,
    "medication": Question.MEDICATION,
}


def wants_exact_words(asking: Asking) -> bool:
    """Every letter or digit of the answer matters."""
    return _BY_KIND.get(asking.kind) in (Question.NAME, Question.BIRTH_DATE, Question.NUMBER)


def steer_for(asking: Asking, snapshot: "Snapshot", own_drugs: Iterable[str]) -> Steer:
    question = _BY_KIND.get(asking.kind, Question.STORY)
    if asking.subject == "anything_else":
        question = Question.ANYTHING_ELSE
    if wants_exact_words(asking):
        # Left to itself, Whisper runs "five sixteen sixty nine" together as 51669.
        is_a_name = question is Question.NAME
        return Steer(question, numbers_as_words=True, beams=BEAMS, may_spell_a_name=is_a_name)
    drugs = list(own_drugs)[:_MOST_DRUGS]
    if question is Question.MEDICATION:
        terms = drugs
        choices = tuple(f"{drug.capitalize()}." for drug in drugs[:_MOST_CHOICES])
    else:
        providers = [provider.name for provider in snapshot.script.schedule.provider.values()]
        terms = providers[:_MOST_PROVIDERS]
        choices = ("Yes.", "No.") if asking.kind == "yes_no" else ()
    if question in (Question.OPEN, Question.STORY, Question.ANYTHING_ELSE):
        terms = [*snapshot.settings.asr.vocabulary, *terms, *drugs]
    if question in (Question.OPEN, Question.STORY):
        # Triage reads this pass too.
        terms = [*snapshot.rulebook.source.hearing.vocabulary, *terms]
    prompt = f"{', '.join(terms)}. {question}" if terms else question
    odds = _OWN_DRUG_ODDS if question is Question.MEDICATION else 1
    return Steer(prompt, beams=BEAMS, choices=choices, choice_odds=odds)
