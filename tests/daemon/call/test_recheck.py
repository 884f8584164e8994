"""What the better model does for triage when words may have been misheard."""

import pytest

from clinicline.daemon.call.caller_speech import CallerSpeech
from clinicline.daemon.speech.backlog import Lane
from clinicline.daemon.speech.pieces import Audience
from clinicline.daemon.triage.schema import Level
from clinicline.dsp.audio import FRAME_S, silence
from clinicline.models.hypothesis import Steer, Transcript

MISHEARD = Transcript("my grandson just followed beach from the", may_be_misheard=True)
RIGHT = Transcript("my grandson just swallowed bleach from the")


class Line:
    def __init__(self, rulebook):
        self.speech = CallerSpeech(rulebook, None, 0.25, tuple(Lane))
        self.now = 0
        self.rechecks = []

    def run(self, seconds, heard, *, voiced=True):
        for _ in range(round(seconds / FRAME_S)):
            self.now += FRAME_S
            self.speech.stream.add([silence(FRAME_S)], self.now, voiced=voiced)
            for lane, transcript in heard.items():
                if request := self.speech.stream.backlog.request(lane, self.now):
                    self.speech.on_words(request, transcript, self.now)
                    if lane is Lane.RECHECK:
                        self.rechecks.append(self.now)

    @property
    def level(self):
        due = self.speech.monitor.due(self.now, self.speech.progress(self.now))
        return due.level if due else Level.routine


@pytest.fixture
def line(shipped):
    return Line(shipped.rulebook)


def test_a_misheard_emergency_is_acted_on_while_the_caller_talks_on(line):
    line.run(2, {Lane.FAST: MISHEARD})
    assert line.level is Level.routine
    line.run(FRAME_S, {Lane.FAST: MISHEARD, Lane.RECHECK: RIGHT})
    assert line.level is Level.emergency


def test_a_recheck_cannot_take_back_what_the_fast_recogniser_heard(line):
    line.run(2, {Lane.FAST: Transcript("chest pain", may_be_misheard=True)})
    line.run(0.1, {Lane.RECHECK: Transcript("just plain")})
    assert line.rechecks
    assert [finding.rule.id for finding in line.speech.monitor.open_findings] == ["chest_pain"]


def test_the_whole_sentence_replaces_a_recheck_of_half_of_it(line):
    line.run(2, {Lane.FAST: MISHEARD, Lane.RECHECK: RIGHT})
    assert line.speech.monitor.open_findings
    line.run(
        0.2, {Lane.SECOND: Transcript("my grandson just followed me to the beach.")}, voiced=False
    )
    assert not line.speech.monitor.open_findings


def test_rechecks_are_spaced_out_and_give_the_dialogue_nothing(line):
    line.run(3, {Lane.FAST: MISHEARD, Lane.RECHECK: RIGHT})
    assert line.rechecks == pytest.approx([1.3, 1.7, 2.1, 2.5, 2.9], abs=0.09)
    assert line.speech.stream.turns[-1].text == MISHEARD.text


def test_none_begins_at_a_pause_when_the_reply_needs_the_model(line):
    line.run(2, {Lane.FAST: MISHEARD})
    line.run(0.3, {Lane.FAST: MISHEARD, Lane.RECHECK: RIGHT}, voiced=False)
    assert not line.rechecks


def test_words_that_were_heard_plainly_get_none(line):
    line.run(3, {Lane.FAST: RIGHT, Lane.RECHECK: RIGHT})
    assert not line.rechecks


def test_nor_does_a_name_or_a_number(line):
    line.speech.stream.backlog.steer = Steer("What is the number?", numbers_as_words=True)
    line.run(3, {Lane.FAST: MISHEARD, Lane.RECHECK: RIGHT})
    assert not line.rechecks


@pytest.mark.parametrize("audience", [Audience.STAFF, Audience.HOLD])
def test_nor_does_speech_that_is_not_for_the_assistant(line, audience):
    line.speech.stream.audience = audience
    line.run(3, {Lane.FAST: MISHEARD, Lane.RECHECK: RIGHT})
    assert not line.rechecks


@pytest.mark.parametrize("text", ["Justine.", ""])
def test_a_few_words_that_may_have_been_a_cry_for_help_are_taken_for_one(line, text):
    line.run(0.8, {})
    line.run(0.6, {Lane.SECOND: Transcript(text, near_term="heart attack")}, voiced=False)
    assert line.level is Level.emergency
    assert line.speech.stream.turns[-1].text == text


def test_the_last_few_words_of_a_long_turn_are_not(line):
    line.run(4, {})
    line.run(0.3, {Lane.SECOND: Transcript("I left my card at the")}, voiced=False)
    line.run(0.6, {})
    line.run(0.6, {Lane.SECOND: Transcript("store.", near_term="heart attack")}, voiced=False)
    assert line.speech.stream.turns[-1].text.endswith("store.")
    assert line.level is Level.routine
