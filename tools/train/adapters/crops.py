"""Cuts recordings as a live call cuts speech, and says what Whisper should write for each cut."""

import random
import re
from dataclasses import dataclass

from clinicline.models.asr_questions import Question
from clinicline.tools.train.adapters.corpus import RECORDED_RATE, Line, Recording

LONGEST_S = 12
# With less of a word than this, to write it would be to guess.
_ENOUGH_OF_A_WORD = 0.7
_BETWEEN_LETTERS = re.compile(r"(?<=\b[A-Z]) (?=[A-Z](?![\w']| as in| for| like))")
_ENDINGS = ".?!,"


@dataclass(frozen=True)
class Crop:
    recording: Recording
    start_s: float  # before 0 or after the recording's end, there is only the line's noise
    end_s: float
    prompt: str
    words: list[str]
    is_example: bool
    starts_whole: bool = True
    ends_whole: bool = True


def _written(words: list[str], *, has_ended: bool) -> list[str]:
    """Only a finished sentence has its last mark, which is how the end of a turn is told."""
    written = [word for word in words if word]
    if written and not (has_ended and words[-1] and written[-1] not in ("Dr.", "Ms.")):
        written[-1] = written[-1].rstrip(_ENDINGS)
    elif written:
        written[-1] = written[-1].rstrip(",")
    return written


def _hyphenated(words: list[str]) -> list[str]:
    """Whisper already knows spelling as W-O-O-D."""
    return _BETWEEN_LETTERS.sub("-", " ".join(words)).split()


def _prompt(line: Line, before: list[str], terms: dict[str, list[str]], for_triage: bool) -> str:
    if random.random() < 0.08:
        return ""
    if for_triage:
        listed = random.sample(terms["triage"], random.randint(8, len(terms["triage"])))
        text = " ".join(word.text for word in line.words).lower()
        if (said := re.findall(r"(?:[a-z']{4,} )?[a-z]{5,}", text)) and random.random() < 0.5:
            # Unless a listed word is often said, the decoder learns to ignore the list.
            listed.insert(random.randrange(len(listed)), random.choice(said[-2:]))
        return ", ".join(listed) + "."
    listed = []
    if random.random() < 0.4:
        listed = random.sample(terms["others"], random.randint(1, 7))
        text = " ".join(word.text for word in line.words)
        said = [term for term in terms["others"] if term[:3] != "Dr." and term in text]
        said += re.findall(r"(?:Dr|Ms)\. \w+", text)
        listed += [term for term in said if random.random() < 0.7]
        random.shuffle(listed)
    question = line.question if random.random() < 0.95 else random.choice(list(Question))
    earlier = " ".join(_hyphenated(before)[-8:])
    return f"{', '.join(listed)}{'.' if listed else ''} {question} {earlier}".strip()


def random_crop(
    line: Line, recording: Recording, terms: dict[str, list[str]], *, for_triage: bool
) -> Crop:
    """Triage's passes begin and end anywhere. The dialogue's end at a pause."""
    times = recording.times
    texts = [word.text for word in line.words]
    if random.random() < 0.03:
        return Crop(
            recording,
            -20,
            random.uniform(-19.5, -15),
            _prompt(line, [], terms, for_triage),
            [],
            False,
        )
    pauses = [at for at, word in enumerate(line.words[:-1]) if word.pauses]

    first = 0
    before: list[str] = []
    start_s = times[0, 0] - random.uniform(0, 0.35)
    starts_whole = random.random() > (0.35 if for_triage else 0.03) or len(texts) < 5
    if not starts_whole:
        start_s = random.uniform(times[0, 0], times[-3, 0])
        first = int((times.mean(axis=1) < start_s).sum())
    elif pauses and random.random() < 0.12:
        first = random.choice(pauses) + 1
        before = texts[:first]
        start_s = max(times[first - 1, 1] + 0.05, times[first, 0] - 0.35)

    stops = [at for at in pauses if at >= first]
    last = len(texts) - 1
    if random.random() < (0.55 if for_triage else 0.02):
        end_s = random.uniform(times[first, 0], times[-1, 1])
    else:
        # A pause is followed by as much silence as an end is, so that the silence tells nothing.
        last = random.choice(stops) if stops and random.random() < 0.5 else last
        end_s = times[last, 1] + random.uniform(0.02, 0.4)
        if last < len(texts) - 1:
            resumes = round(times[last + 1, 0] * RECORDED_RATE)
            recording = recording._replace(pcm=recording.pcm[:resumes])
    end_s = min(max(end_s, start_s + 0.3), start_s + LONGEST_S)

    begins, ends = times[: last + 1].T
    heard = int((begins + _ENOUGH_OF_A_WORD * (ends - begins) <= end_s).sum())
    goes_on = heard <= last and end_s > begins[heard] + 0.08
    words = _written(texts[first:heard], has_ended=not goes_on)
    words = words if line.is_example else _hyphenated(words)
    ends_whole = heard == len(texts)
    prompt = _prompt(line, before, terms, for_triage)
    return Crop(recording, start_s, end_s, prompt, words, line.is_example, not first, ends_whole)
