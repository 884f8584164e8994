"""The training lines, as the steps pass them to each other."""

import contextlib
import gzip
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

RECORDED_RATE = 24_000


class Word(NamedTuple):
    text: str  # with its punctuation. An "um" has none, because it is not to be written
    phonemes: str
    pauses: bool  # after it


class Line(NamedTuple):
    question: str
    words: list[Word]
    is_example: bool  # free speech, and not one of the wordings


class Recording(NamedTuple):
    line: int  # its place in the script
    pcm: NDArray[np.int16]
    times: NDArray[np.float64]  # each word's start and end, in seconds

    def write(self, file: BinaryIO) -> None:
        for field in (np.array(self.line), self.pcm, self.times):
            np.save(file, field)


def read_recordings(folder: Path) -> Iterator[Recording]:
    """As many as have been made, so that training need not wait for all of them."""
    for path in sorted(folder.glob("speech-*.bin")):
        with path.open("rb") as file, contextlib.suppress(EOFError, ValueError):
            while True:
                yield Recording(int(np.load(file)), np.load(file), np.load(file))


def write_lines(path: Path, lines: Iterable[Line]) -> None:
    path.write_bytes(gzip.compress(json.dumps(list(lines)).encode()))


def read_lines(path: Path) -> list[Line]:
    rows = json.loads(gzip.decompress(path.read_bytes()))
    return [Line(asked, [Word(*word) for word in words], free) for asked, words, free in rows]
