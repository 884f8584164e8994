"""Outbound calls on a virtual clock, through the real queue. The test plays the far end."""

from datetime import UTC, datetime, timedelta

from clinicline.daemon.call.context import AssistantServices, CallContext
from clinicline.daemon.dialogue.jobs import JobFailed
from clinicline.daemon.outbound.orders import Order
from clinicline.daemon.outbound.results import shown
from clinicline.daemon.outbound.session import OutboundCall
from clinicline.daemon.runtime.futures import (
    completed_future,
    failed_future,
)
from clinicline.daemon.telephony.leg import LegSignal
from clinicline.dsp import dtmf
from clinicline.dsp.audio import FRAME_S, silence, tone
from tests.support.audio import frames
from tests.support.virtual import FakeLeg

NUMBER = "sip:2025550142@127.0.0.1:9"
CLAIM = {"task": "claim", "member_id": "XK4471902", "service_date": "2026-11-02"}
_CHORD = tone(1, {260: -25, 330: -25, 390: -25, 520: -28, 780: -30})


class WordsForVoice:
    """Stands in for Silero: only a FakeLeg's words are speech."""

    def speech_probability(self, frame):
        return float(tuple(frame[2:4]) == (5000, -5000))


class FarLeg(FakeLeg):
    def play(self, pcm):
        self._audio += frames(pcm)

    def transcribe(self, pcm):
        spoken = (frame[0] for frame in frames(pcm) if WordsForVoice().speech_probability(frame))
        return " ".join(self.words[number] for number in dict.fromkeys(map(int, spoken)))


class Outbound:
    """Each clause of the assistant's speech lasts `clause_s`."""

    def __init__(self, practice):
        self.practice = practice
        self.store = practice.store
        self.scheduler = practice.back_office.outbound_scheduler
        self.now = 0.0
        self.later = timedelta()
        self.recognitions = 0
        self.clause_s = 0.1
        self.recognises = True
        self.legs = []
        self.record = None
        text_calls = practice.text_calls
        services = AssistantServices(text_calls.language, self._ask, self._speak)
        self.request_to_accept = tone(1, {900: -15})
        audio = {text_calls.snapshot.outbound.tasks.say["press_to_accept"]: self.request_to_accept}
        self.context = CallContext(
            text_calls.snapshot, audio, None, self, self._spool, bool, services
        )

    def _speak(self, *_):
        return completed_future(silence(self.clause_s))

    def _ask(self, job):
        try:
            return completed_future(self.practice.back_office.do(job))
        except JobFailed as error:
            return failed_future(error)

    def _spool(self, record):
        self.record = record

    def dial(self, target, *, showing, call_id):
        self.legs.append(FarLeg(target=target))
        return self.legs[-1]

    @property
    def clock(self):
        return datetime.now(UTC) + self.later

    def queue(self, task="records", to=NUMBER, patient="demo-ruth", **more):
        dial = self.practice.back_office.orders.row(
            Order(task=task, to=to, patient=patient, **more), "joy"
        )
        self.store.dials.add([dial])
        self.id = dial["id"]
        return self

    def next_call(self, *, answers=True):
        assignment = self.scheduler.claim_next(self.clock)
        self.id = assignment.dial_id
        self.legs = []
        self.call = OutboundCall(assignment, self.context, self.now)
        self.wait(0.1)
        self.far = self.legs[0]
        if answers:
            self.far.signal(LegSignal.ANSWERED)
        return self

    def rings(self, *order, **more):
        return self.queue(*order, **more).next_call()

    def wait(self, seconds, step_s=FRAME_S):
        for _ in range(round(seconds / step_s)):
            self.now += step_s
            if self.call.outcome:
                break
            self.call.tick(self.now, can_hear=True)
            if self.recognises:
                self._recognise()
        return self

    def _recognise(self):
        call_progress = self.call.call_progress
        chunk = call_progress.next_chunk(self.now)
        if chunk and (request := call_progress.start_recognition(chunk)):
            self.recognitions += 1
            call_progress.finish_recognition(request, self.legs[0].transcribe(request.pcm))

    def _play_out(self, then_s):
        while self.far.talking and not self.call.outcome:
            self.wait(FRAME_S)
        return self.wait(then_s)

    def says(self, *texts, then_s=3.4):
        for text in texts:
            self.far.say(text)
            self._play_out(then_s)
        return self

    def plays(self, pcm, then_s=0.5):
        self.far.play(pcm)
        return self._play_out(then_s)

    def music(self, seconds=3):
        for _ in range(seconds):
            self.far.play(_CHORD)
        return self._play_out(0)

    def hangs_up(self):
        self.far.signal(LegSignal.CLOSED)
        return self.wait(6)

    @property
    def keys(self):
        return "".join(self.far.pressed)

    @property
    def tones(self):
        return "".join(dtmf.DtmfDetector().feed(pcm) for pcm in self.far.written)

    @property
    def said(self):
        self.wait(1.1)
        return [line.text for line in self.record.transcript if line.speaker == "agent"]

    @property
    def reply(self):
        return self.said[-1]

    def result(self):
        self.wait(2)
        assert self.call.outcome, self.record.transcript
        self.store.save(self.record)
        self.scheduler.settle(self.clock)
        return shown(self.store.dials.get(self.id))

    def ending(self):
        result = self.result()
        return result["outcome"], result["reason"]
