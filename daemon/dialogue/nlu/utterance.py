"""One reading of what a caller said: its frame, and the values in its tagged words."""

import re
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from clinicline.daemon.dialogue.nlu.frame import Frame, Span
from clinicline.daemon.dialogue.nlu.understanding import Understanding
from clinicline.daemon.lang.en import birth_dates, names, normalise, question_forms, wishes
from clinicline.daemon.lang.templates import sentences
from clinicline.daemon.triage.words import split_words
from clinicline.models.turn_labels import QUESTIONS, Context

LIKELY = 0.5
# A yes that changes the schedule is at least this sure.
PLAINLY = 0.85
_MAX_CHARACTERS = 1500
_ROUGH_LIKENESS = 70
_WORTH_TRYING = 0.08
_WORDS_BESIDE_A_SPAN = 2
_POSSESSIVE = re.compile(r"['’]s?$")
# "Mm-hmm" can be written as letters.
_HUM = re.compile(r"[mnh]{3}[^aeiouy]*")


@dataclass
class Utterance:
    """Each part is read when it is first wanted."""

    text: str
    today: date
    language: Understanding
    context: Context = Context.OPEN
    probability: float = 1  # among the readings of the same speech
    given_frame: Frame | None = None  # by the keypad or the cloud model, in the encoder's place

    def __post_init__(self) -> None:
        self.text = self.text[-_MAX_CHARACTERS:]

    @cached_property
    def frame(self) -> Frame:
        return self.given_frame or self.language.read(self.text, self.context)

    def means(self, *labels: str) -> bool:
        """Any of them."""
        return any(self.frame.labels.get(label, 0) >= LIKELY for label in labels)

    @property
    def has_a_meaning(self) -> bool:
        is_likely_enough = self.probability >= _WORTH_TRYING
        has_any = self.answer != "none" or self.frame.spans or self.means(*self.frame.labels)
        return is_likely_enough and bool(has_any)

    def spans(self, *tags: str) -> list[Span]:
        return [span for span in self.frame.spans if span.tag in tags]

    @cached_property
    def word_count(self) -> int:
        return len(split_words(self.text))

    @property
    def may_be_noise(self) -> bool:
        words = re.findall(r"\w+", self.text.lower())
        return not self.language.made_of_noise.isdisjoint(words)

    @property
    def asks(self) -> bool:
        return question_forms.is_a_question(self.text) or self.means(*QUESTIONS)

    @cached_property
    def answer(self) -> str:
        """One of turn_labels.ANSWERS."""
        return next((name for name, p in self.frame.answers.items() if p >= LIKELY), "none")

    @property
    def agrees(self) -> bool | None:
        return {"yes": True, "no": False}.get(self.answer)

    @property
    def answers_plainly(self) -> bool:
        """The last sentence is also read alone, since "Yes. Oh no, I can't" takes a yes back."""
        if self.frame.answers.get(self.answer, 0) < PLAINLY:
            return False
        *earlier, last = sentences(self.text)
        if not earlier or self.given_frame or self.answer == "no":
            return True
        return self.language.read(last, self.context).answers.get("no", 0) < LIKELY

    def has_any(self, words: frozenset[str]) -> bool:
        """Outside a side question."""
        text = self.text.replace(self.frame.question, "") if self.means(*QUESTIONS) else self.text
        return not words.isdisjoint(normalise.plain(text).split())

    def in_the_order_said(self, labels: list[str]) -> list[str]:
        if len(labels) < 2 or self.given_frame:
            return labels
        words = self.text.split()
        opening = self.language.read(" ".join(words[: (len(words) + 1) // 2]), self.context)
        return sorted(labels, key=lambda label: -opening.labels.get(label, 0))

    @property
    def may_object(self) -> bool:
        """Whether there is any real chance that it is a no, or in doubt."""
        return sum(self.frame.answers.get(name, 0) for name in ("no", "unsure")) >= 1 - PLAINLY

    @property
    def is_only_its_spans(self) -> bool:
        """But for a word or two, as in "The 2:30, please"."""
        tagged = sum(len(split_words(span.words)) for span in self.frame.spans)
        return self.word_count - tagged <= _WORDS_BESIDE_A_SPAN

    def phrase(self, span: Span) -> str:
        """The words of a day or time, ready for its grammar."""
        if span.place:
            return wishes.whole_phrase(self.text, *span.place, self.today)
        return normalise.with_digits(span.words)

    def when(self, spans: list[Span], near: date | None = None) -> wishes.When:
        return wishes.when_in(list(map(self.phrase, spans)), self.today, near)

    def birth_date(self, *, expected: bool) -> date | None:
        born = self.spans("born") if self.means("several") else []
        # Of two children's, the first is wanted.
        text = born[0].words if len(born) > 1 else self.text
        return birth_dates.find_birth_date(text, self.today, expected=expected)[0]

    @cached_property
    def digits(self) -> str:
        return normalise.digits_in(self.text)

    def name(self, earlier: names.Name = ()) -> names.Name:
        """From an answer to a question for one."""
        return names.answered_name(self.text, self.language.not_names, earlier)

    def whole_name(self, earlier: names.Name) -> names.Name | None:
        return name if len(name := self.name(earlier)) > 1 else None

    def respelt_name(self, misheard: names.Name) -> names.Name:
        return names.respelt_name(self.text, self.language.not_names, misheard)

    def words_from(self, first_name: str) -> names.Name | None:
        """A short answer taken as a name, whatever its words."""
        words = [word.title() for word in re.findall(r"[a-z']+", normalise.plain(self.text))]
        rest = words[words.index(first_name) + 1 :] if first_name in words else words
        is_a_name = 0 < len(rest) <= 3 and self.answer == "none"
        return (first_name, *rest) if is_a_name else None

    def corrects_a_name(self, earlier: names.Name) -> bool:
        """At a read-back, a stray word or two is not a new name."""
        runs = normalise.spelt_runs(self.text)[1]
        if not all(map(_HUM.fullmatch, runs)) or (self.agrees is False and self.spans("me")):
            return True
        alike = any(names.sounds_like(a, b) >= names.ALIKE for a in self.name() for b in earlier)
        is_whole = bool(self.own_name or self.patient_names)
        return not self.agrees and (is_whole or (alike and len(self.name()) > 1))

    def _names(self, tag: str) -> list[names.Name]:
        spelt = "".join(f", {' '.join(run)}" for run in normalise.spelt_runs(self.text)[1])
        spans = self.spans(tag)
        texts = (
            _POSSESSIVE.sub("", span.words) + (spelt if len(spans) == 1 else "") for span in spans
        )
        return list(filter(None, (names.answered_name(t, self.language.not_names) for t in texts)))

    @cached_property
    def own_name(self) -> names.Name:
        """Only a whole one: "Mrs. Lee" is no first name."""
        return next((name for name in self._names("me") if len(name) > 1), ())

    @cached_property
    def patient_names(self) -> list[names.Name]:
        """In "Diego and Sofia Ruiz", both have the last name."""
        found = self._names("patient")
        family = found[-1][1:] if found else ()
        return list(dict.fromkeys(name if name[1:] else name + family for name in found))

    def provider(self, spans: list[Span]) -> str | None:
        """The key of one that is listed. A rough likeness will do, because few names can be."""
        providers = self.language.providers
        found = [hit for span in spans for hit in providers.find(span.words, _ROUGH_LIKENESS)]
        return max(found, key=lambda hit: hit[1])[0] if found else None

    @cached_property
    def spelt_out(self) -> str:
        rest, runs = normalise.spelt_runs(self.text)
        return f"{rest} , {' , '.join(runs)}"
