"""The CPU time that one call's audio takes before it reaches a speech worker."""

import time
from collections.abc import Sequence

import numpy as np

from clinicline.daemon.speech.preprocessing import AudioPreprocessor
from clinicline.daemon.telephony.framer import Framer
from clinicline.daemon.telephony.keypad import Keypad
from clinicline.dsp.audio import FRAME, FRAME_S, Pcm


def share_of_a_core(sentences: Sequence[Pcm], *, talking: float) -> float:
    """Framing, keypad and TTY tones, echo, the energy gate and Silero, with faint line noise.

    The assistant talks throughout, so that the echo canceller never rests.
    """
    noise = np.random.default_rng(0)
    parts = []
    for sentence in sentences:
        pause = noise.normal(0, 20, round(len(sentence) * (1 / talking - 1)))
        parts += [sentence, pause.astype(np.int16)]
    pcm = np.concatenate(parts)
    framer = Framer(0)
    keypad = Keypad()
    preprocessor = AudioPreprocessor()
    preprocessor.expect_echo(np.concatenate([*reversed(sentences)] * round(1 / talking)), 0)
    packets = len(pcm) // FRAME
    began = time.process_time()
    for packet in range(packets):
        now = packet * FRAME_S
        for frame in framer.frames(pcm[packet * FRAME :][:FRAME], now):
            keypad.hear(frame, now)
            preprocessor.speech_in(frame, now)
    return (time.process_time() - began) / (packets * FRAME_S)
