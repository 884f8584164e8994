"""Runs call progress analysis over a recording, for `clinicline analyze --only line`.

The result is a list of segments: ringing, a menu, hold, a person, silence and so on.
"""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from clinicline.daemon.outbound.call_progress import CallProgress, DetectedTone
from clinicline.daemon.outbound.machine_detection import (
    FarEndState,
    MachineDetector,
    VoiceDecision,
    VoiceKind,
)
from clinicline.daemon.settings.content.outbound import OutboundScript
from clinicline.dsp.audio import FRAME, FRAME_S, RATE, Pcm, silence
from clinicline.dsp.tones import BLOCK_S, Tone

SILENCE = "silence"
_SPEECH_ENDS_S = 1.0
_SPEECH_BEFORE_MUSIC_ENDS_S = 0.6
_LONGEST_SPEECH_S = 45
_MUSIC_IS_KNOWN_AFTER_S = 1.5
# A gap this long within one kind of sound is part of it.
_GAPS_S: dict[str, float] = {
    Tone.RINGING: 4.5,
    VoiceKind.HOLD: 4,
    VoiceKind.MENU: 2.5,
    VoiceKind.VOICEMAIL: 2.5,
    Tone.FAX: 4,
}
_USUAL_GAP_S = 1.0


@dataclass
class Segment:
    start: float
    end: float
    kind: str


def _continues(voice: VoiceDecision, start: float, before: Segment) -> bool:
    """Whether the speech before turns out to have been the start of this menu or voicemail."""
    return (
        voice.is_sure
        and voice.kind in (VoiceKind.MENU, VoiceKind.VOICEMAIL)
        and before.kind in (VoiceKind.PROMPT, VoiceKind.HUMAN)
        and start - before.end < 2
    )


class _Segmenter:
    def __init__(self, script: OutboundScript, transcribe: Callable[[Pcm], str]) -> None:
        self.sounds: list[Segment] = []
        self.speech: list[Segment] = []
        self._call_progress = CallProgress()
        self._detector = MachineDetector(script)
        self._transcribe = transcribe
        self._far_end = FarEndState.IVR

    def feed(self, frame: Pcm, now: float) -> None:
        call_progress = self._call_progress
        call_progress.feed(frame, now)
        if call_progress.last_music == now:
            self.sounds.append(Segment(now - _MUSIC_IS_KNOWN_AFTER_S, now, VoiceKind.HOLD))
            if self._far_end is FarEndState.TALKING:
                self._far_end = FarEndState.STEPPED_AWAY
            elif self._far_end is FarEndState.IVR:
                self._far_end = FarEndState.HOLD
        if speech := call_progress.speech:
            ends_s = _SPEECH_BEFORE_MUSIC_ENDS_S if speech.music_follows else _SPEECH_ENDS_S
            if (
                now - speech.ended >= ends_s
                or call_progress.tones
                or now - speech.began > _LONGEST_SPEECH_S
            ):
                self._mark_speech()
        while call_progress.tones:
            self._mark_tone(call_progress.tones.popleft())

    def _mark_tone(self, detected: DetectedTone) -> None:
        tone = detected.tone
        start = detected.start
        last = self.speech[-1] if self.speech else None
        if tone is Tone.BEEP and last and start - last.end < 3 and last.kind != VoiceKind.MENU:
            last.kind = VoiceKind.VOICEMAIL
        if tone is Tone.RINGING:
            self._far_end = FarEndState.IVR
        # A beep is detected two blocks after it has ended.
        end = detected.end - 2 * BLOCK_S if tone is Tone.BEEP else detected.end
        self.sounds.append(Segment(start, end, tone))

    def _mark_speech(self) -> None:
        call_progress = self._call_progress
        while chunk := call_progress.next_chunk(math.inf):
            if request := call_progress.start_recognition(chunk):
                call_progress.finish_recognition(request, self._transcribe(request.pcm))
        speech = call_progress.speech
        call_progress.clear_speech()
        if not speech or not speech.text:
            return
        voice = self._detector.classify(speech, self._far_end)
        if self._far_end is FarEndState.TALKING and speech.music_follows:
            voice = self._detector.classify(speech, FarEndState.STEPPED_AWAY)
        self._detector.remember(voice)
        before = self.speech[-1] if self.speech else None
        if before and _continues(voice, speech.began, before):
            before.kind = voice.kind
        self.speech.append(Segment(speech.began, speech.ended, voice.kind))
        if voice.kind is VoiceKind.HUMAN and voice.is_sure:
            self._far_end = FarEndState.HOLD if voice.cues.has("transfer") else FarEndState.TALKING
        elif voice.kind is not VoiceKind.HUMAN and self._far_end is not FarEndState.STEPPED_AWAY:
            self._far_end = FarEndState.HOLD if voice.kind is VoiceKind.HOLD else FarEndState.IVR


def _kind_per_block(marks: list[Segment], blocks: int) -> list[str]:
    """A kind for each block. A later mark covers an earlier one."""
    kinds = [SILENCE] * blocks
    for mark in marks:
        first = min(blocks, max(0, round(mark.start / BLOCK_S)))
        last = min(blocks, max(0, round(mark.end / BLOCK_S)))
        kinds[first:last] = [str(mark.kind)] * (last - first)
    return kinds


def _runs(kinds: list[str]) -> list[Segment]:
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
    segmenter = _Segmenter(script, transcribe)
    padded = np.concatenate([pcm, silence(_SPEECH_ENDS_S + 0.5)])
    for number in range(len(padded) // FRAME):
        segmenter.feed(padded[number * FRAME : (number + 1) * FRAME], (number + 1) * FRAME_S)
    music = [mark for mark in segmenter.sounds if mark.kind == VoiceKind.HOLD]
    tones = [mark for mark in segmenter.sounds if mark.kind != VoiceKind.HOLD]
    blocks = round(len(pcm) / RATE / BLOCK_S)
    runs = _runs(_kind_per_block([*music, *segmenter.speech, *tones], blocks))
    for before, run, after in zip([None, *runs], runs, [*runs[1:], None], strict=False):
        length_s = run.end - run.start
        if run.kind == SILENCE and (neighbour := before or after):
            is_within = before and after and before.kind == after.kind
            longest_s = _GAPS_S.get(neighbour.kind, _USUAL_GAP_S) if is_within else _USUAL_GAP_S
            run.kind = neighbour.kind if length_s <= longest_s else SILENCE
        # A modem's warble, and a steady tone before it is known, are as tonal as music.
        elif run.kind == VoiceKind.HOLD and any(
            other and other.kind == Tone.FAX for other in (before, after)
        ):
            run.kind = Tone.FAX
    return _runs(_kind_per_block(runs, blocks))
