"""Which facts a person is asking for."""

from jellyfish import metaphone
from rapidfuzz import fuzz

from clinicline.daemon.lang.templates import sentences
from clinicline.daemon.outbound.interview_state import InterviewState
from clinicline.daemon.outbound.ivr_scoring import vector_of
from clinicline.daemon.settings.content.outbound import Cues
from clinicline.daemon.triage.words import plain

_BARE_REQUEST_WORDS = 6  # as in "Date of birth."
_SAME_MEANING = 0.68
_SAME_SOUND = 0.8
_LONGEST_GUESSED_WORDS = 12


def _sound(text: str) -> str:
    return "".join(map(metaphone, plain(text).split()))


def _by_example(sentence: str, brief: InterviewState) -> list[str]:
    """The nearest example in meaning, or for a sentence that was misheard, in sound."""
    embedder = brief.language.embedder
    examples = brief.script.examples
    vector = embedder.sentence(sentence)
    sound = _sound(sentence)
    meant = [(float(vector @ vector_of(embedder, text)), fact) for text, fact in examples.items()]
    sounded = [(fuzz.ratio(sound, _sound(text)) / 100, fact) for text, fact in examples.items()]
    for nearest, enough in ((meant, _SAME_MEANING), (sounded, _SAME_SOUND)):
        likeness, fact = max(nearest, default=(0, ""))
        if likeness >= enough:
            return [fact] * bool(fact)
    return []


def requests_in(
    cues: Cues, brief: InterviewState, *, may_guess: bool, is_repeated: bool = False
) -> list[str]:
    """Each is named in a sentence that asks for something, or that they have had to repeat."""
    script = brief.script
    found = []
    for sentence in sentences(cues.text):
        own = script.cues(sentence)
        asks = own.has("request") or sentence.endswith("?")
        if own.has("not_wanted") or not (
            asks or is_repeated or len(own.words) <= _BARE_REQUEST_WORDS
        ):
            continue
        matches = own.of(*(f"fact.{name}" for name in script.tasks.fact))
        named = [match.label.removeprefix("fact.") for match in matches]
        is_about_us = own.has("who_is_this", "what_about") and not own.has("the_patient")
        found += [name for name in named if not (is_about_us and name == "patient_name")]
        is_unclear = not (named or is_about_us or own.has("greeting", "invitation"))
        if may_guess and is_unclear and asks and len(own.words) <= _LONGEST_GUESSED_WORDS:
            found += _by_example(sentence, brief) or script.facts_in(own)
    return list(dict.fromkeys(found))
