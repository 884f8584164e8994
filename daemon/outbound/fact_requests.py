"""Finds which facts, such as a birth date or a member ID, a person is asking us for."""

from jellyfish import metaphone
from rapidfuzz import fuzz

from clinicline.daemon.lang.templates import sentences
from clinicline.daemon.outbound.interview_state import InterviewPlan
from clinicline.daemon.outbound.ivr_scoring import vector_of
from clinicline.daemon.settings.content.outbound import Cues
from clinicline.daemon.triage.words import plain

_BARE_REQUEST_WORDS = 6  # as in "Date of birth."
_SAME_MEANING = 0.68
_SAME_SOUND = 0.8
_LONGEST_GUESSED_WORDS = 12


def _phonetic(text: str) -> str:
    return "".join(map(metaphone, plain(text).split()))


def _by_example(sentence: str, plan: InterviewPlan) -> list[str]:
    """The fact whose example is nearest in meaning, or, in case it was misheard, in sound."""
    embedder = plan.language.embedder
    examples = plan.script.examples
    vector = embedder.sentence(sentence)
    sound = _phonetic(sentence)
    by_meaning = [
        (float(vector @ vector_of(embedder, text)), fact) for text, fact in examples.items()
    ]
    by_sound = [(fuzz.ratio(sound, _phonetic(text)) / 100, fact) for text, fact in examples.items()]
    for nearest, enough in ((by_meaning, _SAME_MEANING), (by_sound, _SAME_SOUND)):
        likeness, fact = max(nearest, default=(0, ""))
        if likeness >= enough:
            return [fact] if fact else []
    return []


def requests_in(
    cues: Cues, plan: InterviewPlan, *, may_guess: bool, is_repeated: bool = False
) -> list[str]:
    """The facts named in a sentence that asks for something, is very short, or is a repeat.

    With `may_guess`, a request that names no fact is matched against the script's examples.
    """
    script = plan.script
    found = []
    for sentence in sentences(cues.text):
        sentence_cues = script.cues(sentence)
        asks = sentence_cues.has("request") or sentence.endswith("?")
        if sentence_cues.has("not_wanted") or not (
            asks or is_repeated or len(sentence_cues.words) <= _BARE_REQUEST_WORDS
        ):
            continue
        matches = sentence_cues.of(*(f"fact.{name}" for name in script.tasks.fact))
        named = [match.label.removeprefix("fact.") for match in matches]
        is_about_us = sentence_cues.has("who_is_this", "what_about") and not sentence_cues.has(
            "the_patient"
        )
        found += [name for name in named if not (is_about_us and name == "patient_name")]
        is_unclear = not (named or is_about_us or sentence_cues.has("greeting", "invitation"))
        if may_guess and is_unclear and asks and len(sentence_cues.words) <= _LONGEST_GUESSED_WORDS:
            found += _by_example(sentence, plan) or script.facts_in(sentence_cues)
    return list(dict.fromkeys(found))
