"""What is on the line at each moment of a recording."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from clinicline.daemon.outbound.call_progress import CallProgress
from clinicline.daemon.outbound.machine_detection import (
    MachineDetector,
    Setting,
    VoiceDecision,
    VoiceKind,
)
from clinicline.daemon.settings.content.outbound import OutboundScript
from clinicline.dsp.audio import FRAME, FRAME_S, RATE, Pcm, silence
from clinicline.dsp.tones import BLOCK_S, Tone

SILENCE = "silence"
_ENDS_S = 1.0
_MUSIC_ENDS_S = 0.6
_LONGEST_S = 45
_MUSIC_IS_KNOWN_AFTER_S = 1.5
# A gap this long within one kind of sound is part of it.
_GAPS_S: dict[str, float] = {
    Tone.RINGING: 4.5,
    VoiceKind.HOLD: 4,
    VoiceKind.MENU: 2.5,
    VoiceKind.VOICEMAIL: 2.5,
    Tone.FAX: 4,
}
_GAP_S = 1.0


@dataclass
class Segment:
    start: float
    end: float
    kind: str


def _as_part_of(
    kind: VoiceKind, voice: VoiceDecision, before: Segment | None, start: float
) -> bool:
    """Whether the speech before this turns out to have been its beginning."""
    opens = before and before.kind in (VoiceKind.PROMPT, VoiceKind.HUMAN) and start - before.end < 2
    return bool(opens and kind in (VoiceKind.MENU, VoiceKind.VOICEMAIL) and voice.is_sure)


class _Marker:
    def __init__(self, script: OutboundScript, transcribe: Callable[[Pcm], str]) -> None:
        self.sounds: list[Segment] = []
        self.speech: list[Segment] = []
        self._ear = CallProgress()
        self._voices = MachineDetector(script)
        self._transcribe = transcribe
        self._setting = Setting.TREE

    def feed(self, frame: Pcm, now: float) -> None:
        ear = self._ear
        ear.feed(frame, now)
        if ear.last_music == now:
            self.sounds.append(Segment(now - _MUSIC_IS_KNOWN_AFTER_S, now, VoiceKind.HOLD))
            self._setting = Setting.AWAY if self._setting is Setting.TALK else self._setting
            self._setting = Setting.HOLD if self._setting is Setting.TREE else self._setting
        if speech := ear.speech:
            ends_s = _MUSIC_ENDS_S if speech.music_follows else _ENDS_S
            if now - speech.ended >= ends_s or ear.tones or now - speech.began > _LONGEST_S:
                self._judge()
        while ear.tones:
            self._mark_tone(*ear.tones.popleft())

    def _mark_tone(self, tone: Tone, start: float, end: float) -> None:
        last = self.speech[-1] if self.speech else None
        if tone is Tone.BEEP and last and start - last.end < 3 and last.kind != VoiceKind.MENU:
            last.kind = VoiceKind.VOICEMAIL
        if tone is Tone.RINGING:
            self._setting = Setting.TREE
        self.sounds.append(Segment(start, end - 2 * BLOCK_S * (tone is Tone.BEEP), tone))

    def _judge(self) -> None:
        ear = self._ear
        while piece := ear.due(float("inf")):
            if started := ear.start(piece):
                ear.finish(started, self._transcribe(started.pcm))
        speech = ear.speech
        ear.take()
        if not speech or not speech.text:
            return
        voice = self._voices.judge(speech, self._setting)
        if self._setting is Setting.TALK and speech.music_follows:
            voice = self._voices.judge(speech, Setting.AWAY)
        self._voices.remember(voice)
        before = self.speech[-1] if self.speech else None
        if before and _as_part_of(voice.kind, voice, before, speech.began):
            before.kind = voice.kind
        self.speech.append(Segment(speech.began, speech.ended, voice.kind))
        if voice.kind is VoiceKind.HUMAN and voice.is_sure:
            self._setting = Setting.HOLD if voice.cues.has("transfer") else Setting.TALK
        elif voice.kind is not VoiceKind.HUMAN and self._setting is not Setting.AWAY:
            self._setting = Setting.HOLD if voice.kind is VoiceKind.HOLD else Setting.TREE


def _painted(marks: list[Segment], blocks: int) -> list[str]:
    """A kind for each block. A later mark covers an earlier one."""
    kinds = [SILENCE] * blocks
    for mark in marks:
        first, last = (min(blocks, max(0, round(at / BLOCK_S))) for at in (mark.start, mark.end))
        kinds[first:last] = [str(mark.kind)] * (last - first)
    return kinds


def _joined(kinds: list[str]) -> list[Segment]:
    segments = []
    at = 0
    for kind, run in itertools.groupby(kinds):
        length = len(list(run))
        segments.append(Segment(round(at * BLOCK_S, 1), round((at + length) * BLOCK_S, 1), kind))
        at += length
    return segments


def segments_of(
    pcm: Pcm, script: OutboundScript, transcribe: Callable[[Pcm], str]
) -> list[Segment]:
    marker = _Marker(script, transcribe)
    padded = np.concatenate([pcm, silence(_ENDS_S + 0.5)])
    for number in range(len(padded) // FRAME):
        marker.feed(padded[number * FRAME : (number + 1) * FRAME], (number + 1) * FRAME_S)
    music = [mark for mark in marker.sounds if mark.kind == VoiceKind.HOLD]
    tones = [mark for mark in marker.sounds if mark.kind != VoiceKind.HOLD]
    blocks = round(len(pcm) / RATE / BLOCK_S)
    runs = _joined(_painted([*music, *marker.speech, *tones], blocks))
    for before, run, after in zip([None, *runs], runs, [*runs[1:], None], strict=False):
        length_s = run.end - run.start
        if run.kind == SILENCE and (neighbour := before or after):
            is_within = before and after and before.kind == after.kind
            longest_s = _GAPS_S.get(neighbour.kind, _GAP_S) if is_within else _GAP_S
            run.kind = neighbour.kind if length_s <= longest_s else SILENCE
        # A modem's warble, and a steady tone before it is known, are as tonal as music.
        elif run.kind == VoiceKind.HOLD and Tone.FAX in (
            before and before.kind,
            after and after.kind,
        ):
            run.kind = Tone.FAX
    return _joined(_painted(runs, blocks))
