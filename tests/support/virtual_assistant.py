"""The demo clinic's assistant on the virtual clock, with its real understanding and schedule."""

import dataclasses
from concurrent.futures import Future

from clinicline.daemon.call.context import AssistantServices
from clinicline.daemon.call.switchboard import Switchboard
from clinicline.daemon.runtime.futures import (
    completed_future,
)
from clinicline.dsp.audio import FRAME_S, silence
from tests.support.chat import RUTH
from tests.support.virtual import VirtualClinic

WORD_S = 0.2
BOOK = "I'd like to book a visit"
TO_THE_OFFER = (BOOK, *RUTH, "My knee", "Thursday at 10 am")


class VirtualAssistant(VirtualClinic):
    """A job whose class is in `unanswered` stays open, and `stream` sends it a sentence."""

    def __init__(self, practice, classifier=None):
        snapshot = practice.text_calls.snapshot
        self.practice = practice
        self.jobs = []
        self.unanswered = set()
        self.stream = None
        self.voiced = []
        self.voice_works = True
        super().__init__(snapshot, classifier)
        asr = snapshot.settings.asr.model_copy(update={"second_model": ""})
        settings = snapshot.settings.model_copy(update={"asr": asr})
        self.snapshot = dataclasses.replace(snapshot, settings=settings)
        services = AssistantServices(practice.text_calls.language, self._ask, self._speak)
        self.board = Switchboard(
            dataclasses.replace(self.context, snapshot=self.snapshot, services=services)
        )
        self.leg = self.ring()

    def _ask(self, job, on_sentence=None):
        self.stream = on_sentence
        if type(job) in self.unanswered:
            future = Future()
        else:
            future = completed_future(self.practice.back_office.do(job))
        self.jobs.append((job, future))
        return future

    def _speak(self, text, slow, _priority):
        self.voiced.append((text, slow))
        if not self.voice_works:
            return Future()
        return completed_future(silence(WORD_S * len(text.split())))

    @property
    def state(self):
        return next(iter(self.board.sessions)).log.state

    @property
    def is_speaking(self):
        return any(s.caller.playback.is_playing(self.now) for s in self.board.sessions)

    def until(self, has_happened):
        deadline = self.now + 120
        while not has_happened():
            assert self.now < deadline
            self.wait(FRAME_S)

    def talk(self, text):
        self.leg.say(text)
        self.until(lambda: not self.leg.talking)

    def listen(self):
        """Until the assistant has been quiet for two seconds."""
        sounds = [self.now]

        def is_quiet():
            sounds[0] = self.now if self.is_speaking else sounds[0]
            return self.now - sounds[0] >= 2

        self.until(is_quiet)

    def converse(self, *lines):
        self.listen()
        for line in lines:
            self.talk(line)
            self.listen()
        return self

    def converse_over(self, line):
        self.talk(line)
        self.listen()

    def keys(self, keys):
        for key in keys:
            self.press(self.leg, key)
        self.listen()

    @property
    def happenings(self):
        self.wait(1.1)
        return [event["type"] for event in self.call.events]

    @property
    def notes(self):
        return [record.summary for record in self.records if record.record == "handoff"]


def jobs(phone, job_type):
    return [future for job, future in phone.jobs if isinstance(job, job_type)]


def reply_gap(phone, words):
    phone.talk(words)
    ended = phone.now
    phone.until(lambda: phone.is_speaking)
    return phone.now - ended
