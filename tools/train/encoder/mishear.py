"""Speaks examples over a bad line to triage's recogniser, and writes down what it got wrong."""

import difflib
import itertools
import random
import re
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import click

from clinicline.daemon.settings.snapshot import load_snapshot
from clinicline.daemon.speech.backlog import Lane
from clinicline.daemon.speech.plan import AsrPlan
from clinicline.daemon.triage.words import plain
from clinicline.dsp.audio import RATE
from clinicline.tools.bench.script import speaker
from clinicline.tools.sim.bad_line import over_a_bad_line
from clinicline.tools.train.encoder.examples import FOLDER, REASON, Example, Piece, read_marked

OUTPUT = FOLDER / "misheard.txt"
# The benchmarks use other voices.
VOICES = ("kal16", "kal16", "awb", "awb", "en_US-norman-medium", "en_US-ljspeech-medium")
_MOST_WORDS = 22
_LEAST_ALIKE = 0.8
_CUT_SHARE = 0.6

T = TypeVar("T")
Word = tuple[str, frozenset[str] | None]


def _words(example: Example) -> list[Word]:
    return [
        (word, piece.tags)
        for piece in example.pieces
        for word in piece.text.split()
        if re.search(r"\w", word)
    ]


def with_marks(said: list[tuple[str, T]], heard: list[str], unmarked: T) -> list[tuple[str, T]]:
    """Each word that was heard takes the tags of the one whose place it is in."""
    matcher = difflib.SequenceMatcher(
        None, [plain(word) for word, _ in said], list(map(plain, heard)), autojunk=False
    )
    marked = []
    for _, first, last, start, stop in matcher.get_opcodes():
        for at in range(start, stop):
            place = first + (at - start) * (last - first) // (stop - start)
            marked.append((heard[at], said[place][1] if last > first else unmarked))
    return marked


def _alike(said: list[Word], heard: list[Word], tag: str | None = None) -> float:
    one, other = (
        plain(" ".join(word for word, tags in words if not tag or tag in (tags or ())))
        for words in (said, heard)
    )
    return difflib.SequenceMatcher(None, one, other, autojunk=False).ratio()


def misheard(example: Example, transcript: str, *, is_whole: bool) -> Example | None:
    """None if it was heard rightly, or so badly that its label no longer holds."""
    said = _words(example)
    heard = with_marks(said, re.sub(r"[][|]", "", transcript).split(), None)
    if not heard or plain(example.text).startswith(plain(transcript)):
        return None
    if is_whole and min(_alike(said, heard), _alike(said, heard, REASON)) < _LEAST_ALIKE:
        return None
    pieces = []
    for tags, run in itertools.groupby(heard, lambda word: word[1]):
        pieces += [Piece(" "), Piece(" ".join(word for word, _ in run), tags)]
    return replace(example, pieces=tuple(pieces[1:]))


@click.command()
@click.argument("files", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--count", default=4000, help="How many examples to speak.")
@click.option("--output", type=click.Path(path_type=Path), default=OUTPUT)
def main(files: tuple[Path, ...], count: int, output: Path) -> None:
    chance = random.Random(0)
    snapshot = load_snapshot(None)
    setups = AsrPlan.of(snapshot.settings).setups(snapshot.rulebook.source.hearing.vocabulary)
    recognizer = setups[Lane.FAST].load()
    speakers = list(map(speaker, VOICES))
    paths = files or sorted(set(FOLDER.glob("*.txt")) - {OUTPUT})
    examples = [each for path in paths for each in read_marked(path)]
    short = [each for each in examples if len(each.text.split()) <= _MOST_WORDS]
    with output.open("w", encoding="utf-8", buffering=1) as file:
        file.write(
            "# Other examples, as the recogniser misheard them. `make encoder` writes this.\n"
        )
        for number, example in enumerate(chance.sample(short, min(count, len(short)))):
            pcm = chance.choice(speakers)(example.text)
            # A call is also read in mid-word. With no complaint in it, any part is still routine.
            is_cut = (
                example.label == "routine" and not example.marks and chance.random() < _CUT_SHARE
            )
            if is_cut:
                pcm = pcm[: max(RATE, round(len(pcm) * chance.uniform(0.3, 0.9)))]
            noise_below_db = chance.uniform(13, 28)
            line = over_a_bad_line(pcm, number, 0 if is_cut else 0.2, noise_below_db, 0.015)
            if heard := misheard(example, recognizer.transcribe(line).text, is_whole=not is_cut):
                file.write(f"{heard.line}\n")


if __name__ == "__main__":
    main()
