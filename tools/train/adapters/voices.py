"""The second step: Kokoro says the script, in blends of its voices, and times each word."""

import json
import random
from collections.abc import Iterable, Iterator
from pathlib import Path

import click
import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray

from clinicline.tools.train.adapters.corpus import KOKORO_RATE, Line, Recording, read_lines

_MOST_PHONEMES = 480
_SAMPLES_A_STEP = 600
# Kokoro's sounds come this much earlier than its durations say.
_EARLY_SAMPLES = 2 * _SAMPLES_A_STEP
_BLOCK = KOKORO_RATE // 100
_AUDIBLE = 0.04
_MARKS = ",.?!…—"
_SLIPS = 0.015
_VOWELS = "ɪɛæʌəɑɔʊ"  # noqa: RUF001


def timed_model(path: Path) -> onnx.ModelProto:
    """Takes a speed for each phoneme, and gives each one's duration."""
    model = onnx.load(path)
    model.graph.input[2].type.tensor_type.shape.dim[0].dim_param = "sequence_length"
    (durations,) = (node.output[0] for node in model.graph.node if node.op_type == "Clip")
    model.graph.output.append(onnx.ValueInfoProto(name=durations))
    return model


def _packs(lines: Iterable[tuple[int, Line]]) -> Iterator[list[tuple[int, Line]]]:
    """Kokoro is quicker, and says a short line better, when it is given several at once."""
    pack: list[tuple[int, Line]] = []
    length = 0
    for number, line in lines:
        size = sum(len(word.phonemes) + 1 for word in line.words)
        if length + size > _MOST_PHONEMES:
            yield pack
            pack = []
            length = 0
        pack.append((number, line))
        length += size
    yield pack


class Speaker:
    def __init__(self, session: onnxruntime.InferenceSession, folder: Path) -> None:
        self._session = session
        self._ids = json.loads((folder / "tokenizer.json").read_bytes())["model"]["vocab"]
        voices = sorted(folder.glob("voices/[a-z][fm]_*.bin"))
        self._styles = [np.fromfile(path, np.float32).reshape(-1, 256) for path in voices]
        # The voices of other languages lend their accents.
        self._shares = [{"a": 5, "b": 2}.get(path.name[0], 1) for path in voices]

    def _style(self) -> NDArray[np.float32]:
        """One voice's timbre may go with another's rhythm."""
        halves = []
        for half in (slice(128), slice(128, None)):
            blend = random.choices(self._styles, self._shares, k=2)
            one, other = (style[random.randrange(20, 400), half] for style in blend)
            halves.append(one + random.uniform(-0.3, 0.5) * (other - one))
        return np.concatenate(halves)[None]

    def _sounds(self, phonemes: str) -> list[int]:
        """With a few vowels changed, since nobody speaks as the dictionary does."""
        said = (
            random.choice(_VOWELS) if sound in _VOWELS and random.random() < _SLIPS else sound
            for sound in phonemes
        )
        return [self._ids[sound] for sound in said if sound in self._ids]

    def say(self, pack: list[tuple[int, Line]]) -> Iterator[Recording]:
        ids = [0]
        speeds = [1.0]
        places = []
        for _, line in pack:
            pace = random.uniform(0.75, 1.3)
            spans = []
            for word in line.words:
                bare = word.phonemes.rstrip(_MARKS)
                sounds = self._sounds(" " + bare)
                mark = self._sounds(word.phonemes[len(bare) :])
                spans.append((len(ids), len(ids) + len(sounds)))
                drawl = random.uniform(0.7, 1) if word.pauses else random.uniform(0.85, 1.15)
                rest = random.uniform(0.4, 1) if word.pauses else pace
                ids += sounds + mark
                speeds += [pace * drawl] * len(sounds) + [rest] * len(mark)
            speeds[-1] = 0.3
            places.append(spans)
        inputs = {
            "input_ids": np.array([[*ids, 0]]),
            "style": self._style(),
            "speed": np.array([*speeds, 1], np.float32),
        }
        wave, durations = self._session.run(None, inputs)
        pcm = (wave.ravel().clip(-1, 1) * 32767).astype(np.int16)
        edges = np.cumsum([0, *durations.ravel()]).astype(int) * _SAMPLES_A_STEP - _EARLY_SAMPLES
        for (number, line), spans in zip(pack, places, strict=True):
            yield _recording(number, line, pcm, edges[np.array(spans)].clip(0))


def _voiced_length(word: NDArray[np.int16]) -> int:
    """Kokoro counts the silence after a word as part of its last sound."""
    levels = np.abs(word[: len(word) // _BLOCK * _BLOCK].reshape(-1, _BLOCK)).mean(axis=1)
    loud = np.flatnonzero(levels >= levels.max(initial=0) * _AUDIBLE)
    return int(loud.max(initial=0) + 1) * _BLOCK


def _recording(number: int, line: Line, pcm: NDArray[np.int16], spans: NDArray[np.int64]) -> Recording:
    """One line out of a pack, with its pauses made as long as a person's."""
    parts = []
    times = []
    length = 0
    ends = [*spans[1:, 0], spans[-1, 1] + _SAMPLES_A_STEP]
    for word, (start, spoken), end in zip(line.words, spans, ends, strict=True):
        times.append((length, length + _voiced_length(pcm[start:spoken])))
        rest = round(random.uniform(0, 0.35) * KOKORO_RATE) if word.pauses else 0
        parts += [pcm[start:end], np.zeros(rest, np.int16)]
        length += end - start + rest
    return Recording(number, np.concatenate(parts), np.array(times) / KOKORO_RATE)


def record(speaker: Speaker, folder: Path, part: int, parts: int) -> None:
    random.seed(part)
    lines = list(enumerate(read_lines(folder / "script.json.gz")))[part::parts]
    with (folder / f"speech-{part}.bin").open("wb") as file:
        for pack in _packs(lines):
            for recording in speaker.say(pack):
                recording.write(file)


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
@click.argument("kokoro", type=click.Path(path_type=Path))
@click.option("--part", type=(int, int), default=(0, 1), help="Which part to say, of how many.")
def main(folder: Path, kokoro: Path, part: tuple[int, int]) -> None:
    """KOKORO is a folder with its model.onnx, tokenizer.json and voices/."""
    model = timed_model(kokoro / "model.onnx").SerializeToString()
    session = onnxruntime.InferenceSession(model, providers=onnxruntime.get_available_providers())
    record(Speaker(session, kokoro), folder, *part)


if __name__ == "__main__":
    main()
