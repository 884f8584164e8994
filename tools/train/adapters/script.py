"""Writes the lines that the training voices will say, with their phonemes."""

import json
import random
import re
import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from piper.phonemize_espeak import EspeakPhonemizer

from clinicline.config import SHIPPED
from clinicline.daemon.lang.example_turns import all_examples
from clinicline.daemon.lang.templates import sentences as sentences_of
from clinicline.daemon.triage.rulebook import load_rulebook
from clinicline.daemon.triage.triage import Triage
from clinicline.models.asr_questions import Question
from clinicline.tools.sim.office.pronounce import pronounced
from clinicline.tools.train.adapters import values
from clinicline.tools.train.adapters.corpus import Line, Word

_WORDINGS = tomllib.loads(Path(__file__).with_name("wordings.toml").read_text())
_SHARES = {"OPEN": 3, "NAME": 10, "BIRTH_DATE": 3, "NUMBER": 4, "YES_NO": 3, "DAY": 2}
_ACCENTS = ("en-us",) * 12 + ("en-gb-x-rp", "en-gb-x-rp", "en-gb-scotland", "en-029")
_SOUNDS = {"A": "ˈeɪ", "AM": "ˌeɪˈɛm", "PM": "pˌiːˈɛm", "Dr.": "dˈɑːktɚ", "Ms.": "mˈɪz"}  # noqa: RUF001
_FILLERS = ("ˈʌm", "ˈʌː", "ˈɜːm")  # noqa: RUF001
_AFTER_A_LETTER = re.compile(r"[A-Z]\W?|\W*|as|for|double|apostrophe")
# The American voices have never met some of the other accents' symbols.
_AMERICAN_SOUNDS = str.maketrans("rxʲɬgʉ:", "ɹkjlɡuː")  # noqa: RUF001
_LONGEST_WORDS = 32
_LONGEST_ALARM_WORDS = 12
_espeak = cache(EspeakPhonemizer)


def _expanded(wording: str) -> str:
    def part(found: re.Match[str]) -> str:
        if make := values.VALUES.get(found[1]):
            return make()
        return _expanded(random.choice(_WORDINGS["part"][found[1]]))

    chosen = re.sub(r"\(([^()]*)\)", lambda choice: random.choice(choice[1].split("/")), wording)
    return re.sub(r"\{(\w+)\}", part, chosen)


# There are far more of them than of the other examples.
_ONE_TURN_IN = 30


def examples() -> Iterator[str]:
    """The sentences that triage, the listeners and the turn encoder learn from."""
    for path in sorted(SHIPPED.glob("examples/*.jsonl")):
        yield from (json.loads(row).get("text", "") for row in path.read_text().splitlines())
    for path in sorted(SHIPPED.glob("listeners/examples/*.toml")):
        for sentences in tomllib.loads(path.read_text()).values():
            yield from sentences
    yield from (turn.text for turn in all_examples("en")[::_ONE_TURN_IN])
    yield from _rule_examples()


def _rule_examples() -> Iterator[str]:
    for rule in tomllib.loads((SHIPPED / "rules.toml").read_text())["rule"]:
        yield from (*rule.get("must_fire", ()), *rule.get("must_not_fire", ()))


def _sayable(example: str) -> str | None:
    """English with plain punctuation, and its numbers as words."""
    text = example.replace("’", "'").replace(";", ",").replace(":", ",")
    is_plain = re.fullmatch(r"[A-Z][\w ,.?!'-]+", text, re.ASCII) and ".." not in text
    if not is_plain or re.search(r"\d[\w.,-]\d*[^\d\s]|[A-Za-z]\d|\d\W\d|\d{4}", text):
        return None
    text = re.sub(r"\d+", lambda number: pronounced(number[0]), text.replace("911", "9 1 1"))
    words = text.split()
    if len(words) > _LONGEST_WORDS:
        return None
    return " ".join(words) + ("" if text[-1] in ".?!" else ".")


@cache
def _phonemes(word: str, accent: str, *, stressed: bool) -> str:
    """Between two other words, a word such as "the" takes its weak form."""
    if word in _SOUNDS:
        return _SOUNDS[word]
    sentences = _espeak().phonemize(accent, word if stressed else f"fish {word} fish")
    sounds = "".join(sound for sentence in sentences for sound in sentence).split()
    return " ".join(sounds if stressed else sounds[1:-1]).translate(_AMERICAN_SOUNDS)


def _line(text: str, question: Question, *, is_example: bool) -> Line:
    """A | is sometimes a pause, and |! always is. So, now and then, is any other gap."""
    accent = random.choice(_ACCENTS)
    hesitates = random.choice((0, 0, 0.04, 0.08))
    tokens = re.sub(r"[ |]+(?=[,.?])", "", text).strip("| ").split()
    tokens[0] = tokens[0][0].upper() + tokens[0][1:]
    words: list[Word] = []
    for token, following in zip(tokens, [*tokens[1:], ""], strict=True):
        if token[0] == "|":
            continue
        chance = {"|": 0.25, "|!": 1, "": 0}.get(following, hesitates)
        pauses = random.random() < chance
        bare = token if token in _SOUNDS else token.rstrip(",.?!")
        mark = token[len(bare) :]
        is_letter = len(bare) == 1 and bare.isupper()
        if is_letter and (is_example or not _AFTER_A_LETTER.fullmatch(following)):
            is_letter = False
            bare = bare.lower() if bare in ("A", "I") else bare
        stressed = bool(pauses or mark or is_letter)
        sounds = _phonemes(bare, accent, stressed=stressed)
        if pauses and mark in ("", ","):
            mark = random.choice(",,.…—")
        elif mark == "," and random.random() < 0.4:
            mark = ""
        words.append(Word(token, sounds + mark, pauses))
        if pauses and following != "|!" and random.random() < 0.25:
            words.append(Word("", random.choice(_FILLERS) + random.choice(",…"), True))
    return Line(question.value, words, is_example)


def lines(count: int) -> Iterator[Line]:
    sentences = list(filter(None, map(_sayable, dict.fromkeys(examples()))))
    random.shuffle(sentences)
    kinds = list(_WORDINGS["answers"])
    shares = [_SHARES.get(kind, 1) for kind in kinds]
    for number in range(count):
        if number % 3 == 0:
            # An emergency may be the answer to any question.
            question = random.choice([Question.OPEN, Question.STORY] * 5 + list(Question))
            yield _line(sentences[number // 3 % len(sentences)], question, is_example=True)
        else:
            (kind,) = random.choices(kinds, shares)
            text = _expanded(random.choice(_WORDINGS["answers"][kind]))
            yield _line(text, Question[kind], is_example=False)


def _alarming_sentences() -> Iterator[str]:
    rulebook = load_rulebook(SHIPPED / "rules.toml")
    for row in (SHIPPED / "examples" / "emergency.jsonl").read_text().splitlines():
        for sentence in sentences_of(json.loads(row).get("text", "")):
            triage = Triage(rulebook, None)
            triage.hear_turn(sentence)
            if len(sentence.split()) <= _LONGEST_ALARM_WORDS and triage.findings():
                yield sentence


def rule_lines() -> Iterator[Line]:
    """The words that triage must hear, and their near misses."""
    for sentence in filter(None, map(_sayable, (*_rule_examples(), *_alarming_sentences()))):
        yield _line(sentence, random.choice(list(Question)), is_example=True)


def terms() -> dict[str, list[str]]:
    """What a prompt may list, whether or not the caller says it."""
    symptoms = tomllib.loads((SHIPPED / "rules.toml").read_text())["hearing"]["vocabulary"]
    doctors = [f"Dr. {values.last()}" for _ in range(500)]
    return {"triage": symptoms, "others": [*values.drugs(), *doctors]}
