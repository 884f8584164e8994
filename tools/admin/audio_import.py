"""Reads anyone's audio file as telephone audio."""

from pathlib import Path

import av
import numpy as np

from clinicline.dsp.audio import RATE, Pcm, silence

MAX_MINUTES = 60


class RecordingError(Exception):
    """The message names the file and the cause."""


def read_recording(path: Path) -> Pcm:
    parts: list[np.ndarray] = [silence(0)]
    samples = 0
    resampler = av.AudioResampler("s16", "mono", RATE)
    try:
        # Opened here, and with no protocols allowed, a playlist cannot make FFmpeg fetch anything.
        with path.open("rb") as file, av.open(file, "r", options={"protocol_whitelist": ""}) as box:
            if not box.streams.audio:
                raise RecordingError(f"{path}: it has no sound track.")
            for frame in box.decode(audio=0):
                parts += [part.to_ndarray().ravel() for part in resampler.resample(frame)]
                samples += frame.samples * RATE // frame.sample_rate
                if samples > MAX_MINUTES * 60 * RATE:
                    raise RecordingError(f"{path}: longer than {MAX_MINUTES} minutes. Cut it.")
            parts += [part.to_ndarray().ravel() for part in resampler.resample(None)]
    except (av.FFmpegError, ValueError):
        raise RecordingError(f"{path}: not readable audio. Use WAV, FLAC, MP3 or M4A.") from None
    except OSError as error:
        raise RecordingError(f"{path}: {error.strerror}.") from None
    return np.concatenate(parts).astype(np.int16)
