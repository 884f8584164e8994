"""The second step: synthetic voices say the script, and each word is timed."""

import json
import random
from pathlib import Path

import click
import numpy as np
import onnx
import onnxruntime
import soxr
from numpy.typing import NDArray

from clinicline.models.library import Library, default_folder
from clinicline.tools.train.adapters import flite
from clinicline.tools.train.adapters.corpus import RECORDED_RATE, Line, Recording, read_lines

VOICES = tuple(
    f"en_US-{name}-medium" for name in ("ljspeech", "john", "kristin", "norman", "bryce")
)
_FLITE_SHARE = 0.2
_SAMPLES_A_STEP = 256
_MARKS = ",.?!…—"
_AS_COMMAS = str.maketrans("…—", ",,")
_PAD, _BEGIN, _END = range(3)
_LEVEL = 0.07
_BLOCK = RECORDED_RATE // 100
_AUDIBLE = 0.04


class Speaker:
    def __init__(self, path: Path) -> None:
        model = onnx.load(path)
        (durations,) = (node.output[0] for node in model.graph.node if node.op_type == "Ceil")
        model.graph.output.append(onnx.ValueInfoProto(name=durations))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(model.SerializeToString(), options)
        config = json.loads(Path(f"{path}.json").read_bytes())
        self._ids = config["phoneme_id_map"]
        self._rate = config["audio"]["sample_rate"]

    def _encode(self, phonemes: str) -> list[int]:
        known = (sound for sound in phonemes.translate(_AS_COMMAS) if sound in self._ids)
        return [number for sound in known for number in (self._ids[sound][0], _PAD)]

    def say(self, number: int, line: Line) -> Recording:
        ids = [_BEGIN, _PAD]
        spans = []
        for place, word in enumerate(line.words):
            bare = word.phonemes.rstrip(_MARKS)
            sounds = self._encode(" " + bare if place else bare)
            spans.append([len(ids), len(ids) + len(sounds)])
            ids += sounds + self._encode(word.phonemes[len(bare) :])
        ids.append(_END)
        spans[0][0] = 0
        spans[-1][1] = len(ids)
        # How varied its sound is, how slow it is, and how varied its rhythm is.
        scales = [random.uniform(0.5, 0.9), random.uniform(0.78, 1.1), random.uniform(0.6, 1)]
        inputs = {
            "input": np.array([ids]),
            "input_lengths": np.array([len(ids)]),
            "scales": np.array(scales, np.float32),
        }
        wave, durations = self._session.run(None, inputs)
        wave = soxr.resample(wave.ravel(), self._rate, RECORDED_RATE)
        steps = np.cumsum([0, *durations.ravel()])
        edges = (steps * _SAMPLES_A_STEP * RECORDED_RATE / self._rate).astype(np.int64)
        return _recording(number, line, wave, edges[np.array(spans)])


def _voiced_length(word: NDArray[np.int16]) -> int:
    """The silence after a word may be counted as part of its last sound."""
    levels = np.abs(word[: len(word) // _BLOCK * _BLOCK].reshape(-1, _BLOCK)).mean(axis=1)
    loud = np.flatnonzero(levels >= levels.max(initial=0) * _AUDIBLE)
    return int(loud.max(initial=0) + 1) * _BLOCK


def _recording(
    number: int, line: Line, wave: NDArray[np.float32], spans: NDArray[np.int64]
) -> Recording:
    """With its pauses made as long as a person's."""
    pcm = ((wave * _LEVEL / wave.std()).clip(-1, 1) * 32767).astype(np.int16)
    parts = []
    times = []
    length = 0
    ends = [*spans[1:, 0], len(pcm)]
    for word, (start, spoken), end in zip(line.words, spans, ends, strict=True):
        times.append((length, length + _voiced_length(pcm[start:spoken])))
        rest = round(random.uniform(0, 0.35) * RECORDED_RATE) if word.pauses else 0
        parts += [pcm[start:end], np.zeros(rest, np.int16)]
        length += end - start + rest
    return Recording(number, np.concatenate(parts), np.array(times) / RECORDED_RATE)


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--part", type=(int, int), default=(0, 1), help="Which part to say, of how many.")
def main(folder: Path, part: tuple[int, int]) -> None:
    first, step = part
    random.seed(first)
    speakers = [Speaker(Library(default_folder()).voice(name, fetch=True)) for name in VOICES]
    lines = list(enumerate(read_lines(folder / "script.json.gz")))
    with (folder / f"speech-{first}.bin").open("wb") as file:
        for number, line in lines[first::step]:
            if random.random() < _FLITE_SHARE and (said := flite.say(line)):
                _recording(number, line, *said).write(file)
            else:
                random.choice(speakers).say(number, line).write(file)


if __name__ == "__main__":
    main()
