"""Calls on a virtual clock: legs that only remember, and a recogniser that reads a script."""

import dataclasses

import numpy as np

from clinicline.daemon.call.context import CallContext
from clinicline.daemon.call.switchboard import Switchboard
from clinicline.daemon.settings.schema import Settings
from clinicline.daemon.speech.backlog import Lane
from clinicline.daemon.telephony.leg import Key, LegSignal
from clinicline.dsp.audio import FRAME, FRAME_S, silence
from clinicline.models.hypothesis import Transcript

_VOICE = np.full(FRAME, 5000, np.int16)
_NOISE = np.tile(np.int16([0, 3000, 0, -3000]), FRAME // 4)
_WORD_FRAMES = 15


class LoudnessForVoice:
    """Stands in for Silero, so that a script need not be spoken."""

    def speech_probability(self, frame):
        return float(frame.any() and not np.array_equal(frame, _NOISE))


class FakeLeg:
    def __init__(self, number="2025550123", headers=None, target=None):
        self.number = number
        self.headers = headers or {}
        self.target = target
        self.sends_audio = True
        self.referred_to = []
        self.written = []
        self.pressed = []
        self.refused = False
        self.hung_up = False
        self.flushes = 0
        self.words = {}
        self._events = []
        self._audio = []
        self._room = []

    def signal(self, *events):
        self._events += events

    def key(self, key):
        self.signal(Key(key, 0.1))

    def _frames(self, text, gain_db):
        """Each word is a stretch of frames that carry its number."""
        frames = []
        for word in text.split():
            frame = (_VOICE * 10 ** (gain_db / 20)).astype(np.int16)
            frame[1::2] *= -1
            frame[0] = len(self.words) + 1
            self.words[len(self.words) + 1] = word
            frames += [frame] * _WORD_FRAMES
        return frames

    def say(self, text, gain_db=0):
        self._audio += self._frames(text, gain_db)

    def room(self, text, gain_db):
        """Another voice, which is heard whenever the caller is silent."""
        self._room += self._frames(text, gain_db)

    def make_noise(self, seconds):
        """Loud, with no voice in it."""
        self._audio += [_NOISE] * round(seconds / FRAME_S)

    def transcribe(self, pcm):
        """A recogniser that is given two voices writes down the louder."""
        levels = np.abs(pcm[1::FRAME])
        heard = dict.fromkeys(pcm[::FRAME][levels * 10.0 >= levels.max()].tolist())
        text = " ".join(self.words[number] for number in heard if number)
        # As an adapted model does, it tells a finished answer by its last mark.
        finished = {".": 0.95, "?": 0.95, "…": 0.02}.get(text[-1:])
        return Transcript(text, unsure="mumble" in text, finished=finished)

    @property
    def talking(self):
        return bool(self._audio)

    def events(self):
        events = self._events
        self._events = []
        return events

    def read(self):
        room = self._room.pop(0) if self._room else silence(FRAME_S * self.sends_audio)
        return self._audio.pop(0) if self._audio else room

    def write(self, pcm):
        self.written.append(pcm)

    def flush(self):
        self.flushes += 1

    def answer(self):
        self.signal(LegSignal.ANSWERED)

    def refuse(self):
        self.refused = True

    def refer(self, target, headers):
        self.referred_to.append(target)

    def press(self, key):
        self.pressed.append(key)

    def hang_up(self, *, failed=False):
        self.hung_up = True


class VirtualClinic:
    """Every phrase lasts one second. With no classifier, the rules work alone."""

    def __init__(self, snapshot, classifier=None, **sections):
        routes = {
            "triage": {
                "emergency_targets": ["sip:nurse@pbx", "sip:oncall@pbx"],
                "nurse_target": "sip:triage@pbx",
                "mode": "refer",
            },
            "desk": {"staff_target": "sip:desk@pbx"},
            "asr": {} if classifier else {"second_model": ""},
        }
        merged = {name: routes.get(name, {}) | sections.get(name, {}) for name in routes | sections}
        self.snapshot = dataclasses.replace(snapshot, settings=Settings(**merged))
        self.now = 0.0
        self.workers_alive = True
        self.workers_answer = True
        self.lanes = list(Lane)
        self.dialled = []
        self.records = []
        audio = dict.fromkeys(snapshot.spoken_texts, silence(1))
        self.context = CallContext(
            self.snapshot, audio, classifier, self, self.records.append, lambda: self.workers_alive
        )
        self.board = Switchboard(self.context)

    def dial(self, target, *, showing, call_id):
        self.dialled.append(FakeLeg(showing, target=target))
        return self.dialled[-1]

    def ring(self, **options):
        leg = FakeLeg(**options)
        self.board.on_call(leg, self.now)
        self.wait(0.1)
        return leg

    def wait(self, seconds):
        for _ in range(round(seconds / FRAME_S)):
            self.now += FRAME_S
            self.board.tick(self.now)
            if not (self.workers_alive and self.workers_answer):
                continue
            for session in self.board.sessions:
                for lane in self.lanes:
                    if request := session.stream.backlog.request(lane, self.now):
                        heard = session.caller.leg.transcribe(request.pcm)
                        session.on_words(request, heard, self.now)

    def press(self, leg, key):
        leg.key(key)
        self.wait(0.1)

    def hear(self, leg, text):
        leg.say(text)
        while leg.talking:
            self.wait(FRAME_S)
        self.wait(0.4)

    @property
    def targets(self):
        return [leg.target for leg in self.dialled]

    @property
    def call(self):
        return [record for record in self.records if record.record == "call"][-1]

    @property
    def alerts(self):
        return [(alert.kind, alert.reason) for alert in self.latest_alerts]

    @property
    def latest_alerts(self):
        """Each at its latest revision."""
        return list({r.id: r for r in self.records if r.record == "alert"}.values())

    def said(self, speaker="agent"):
        self.wait(1.1)
        return [line.text for line in self.call.transcript if line.speaker == speaker]
