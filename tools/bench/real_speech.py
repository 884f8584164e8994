"""Real voices through the command line: word errors, spelt names, numbers and birth dates."""

import json
import os
import re
import subprocess
import sys
import tempfile
import wave
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import click
import numpy as np
from rapidfuzz.distance import Levenshtein

from clinicline.daemon.lang.en.birth_dates import find_birth_date
from clinicline.daemon.lang.en.normalise import digits_in, with_digits
from clinicline.dsp.audio import RATE, Pcm, silence
from clinicline.tools.admin.audio_import import read_recording
from clinicline.tools.bench.corpus import rows_of

_MARGIN_MS = 200
_DIGITS_A_NUMBER = 10
_TODAY = date(2027, 1, 1)


@dataclass(frozen=True)
class Clip:
    pcm: Pcm
    said: str


def words_of(text: str) -> list[str]:
    """Without fillers or marks of noise, and with each digit a word however it was written."""
    text = re.sub(r"\[.*?\]|<.*?>|\bu+hm\b", "", text.lower())
    text = with_digits(re.sub(r"\$(\d+)", r"\1 dollars", text).replace("gonna", "going to"))
    return re.findall(r"\d|[a-z']+", re.sub(r"\b(\d)00 (\d\d)\b", r"\1\2", text))


def _turns(folder: Path) -> Iterator[Clip]:
    for call in rows_of(folder / "manifest.jsonl"):
        track = read_recording(folder / call["path"])
        for turn in (turn for turn in call["turns"] if turn["speaker"] == "caller"):
            start_ms = max(0, turn["offset_ms"] - _MARGIN_MS)
            end_ms = turn["offset_ms"] + turn["duration_ms"] + _MARGIN_MS
            yield Clip(track[start_ms * RATE // 1000 : end_ms * RATE // 1000], turn["text"])


def _labelled(folder: Path, label: str) -> list[Clip]:
    rows = (row for row in rows_of(folder / "manifest.jsonl") if row["label"] == label)
    return [Clip(read_recording(folder / row["path"]), row["text"]) for row in rows]


def _slow_numbers(folder: Path) -> Iterator[Clip]:
    """Each speaker's single digits, joined into ten-digit numbers with a second between them."""
    rows = list(rows_of(folder / "manifest.jsonl"))
    np.random.default_rng(0).shuffle(rows)
    rows.sort(key=lambda row: row["path"].split("_")[1])
    for at in range(0, len(rows), _DIGITS_A_NUMBER):
        number = rows[at : at + _DIGITS_A_NUMBER]
        parts = (
            part for row in number for part in (silence(1), read_recording(folder / row["path"]))
        )
        yield Clip(np.concatenate(list(parts)), " ".join(row["text"] for row in number))


class Product:
    """This checkout, or an earlier commit of it."""

    def __init__(self, scratch: Path, commit: str | None) -> None:
        self._scratch = scratch
        self._environment = dict(os.environ)
        if commit:
            (tree := scratch / "clinicline").mkdir()
            archive = subprocess.run(["git", "archive", commit], capture_output=True, check=True)
            subprocess.run(["tar", "-x", "-C", tree], input=archive.stdout, check=True)
            self._environment["PYTHONPATH"] = str(scratch)
        self._run(["models", "fetch"], "")

    def _run(self, arguments: Sequence[str], lines: str) -> str:
        return subprocess.run(
            [sys.executable, "-P", "-m", "clinicline.tools.cli", *arguments],
            input=lines,
            stdout=subprocess.PIPE,
            text=True,
            env=self._environment,
            check=True,
        ).stdout

    def hear(self, clips: Sequence[Clip], *command: str) -> list[dict[str, Any]]:
        lines = []
        for number, clip in enumerate(clips):
            with wave.open(path := str(self._scratch / f"{number}.wav"), "wb") as file:
                file.setparams((1, 2, RATE, 0, "NONE", ""))
                file.writeframes(clip.pcm.tobytes())
            lines.append(json.dumps({"audio": path}))
        answers = self._run([*command, "--jsonl", "-"], "\n".join(lines))
        return list(map(json.loads, answers.splitlines()))


def _word_errors(product: Product, clips: Sequence[Clip], *, show: bool) -> None:
    errors = 0
    for clip, row in zip(clips, product.hear(clips, "triage", "check"), strict=True):
        wrong = Levenshtein.distance(words_of(clip.said), words_of(row["transcript"]))
        errors += wrong
        if wrong and show:
            click.echo(f"    {clip.said} -> {row['transcript']}")
    words = sum(len(words_of(clip.said)) for clip in clips)
    click.echo(f"Word errors: {errors} in {words} words, {errors / words:.1%}")


def _meant(field: str, said: str) -> str:
    if field == "birth_date":
        return str(find_birth_date(said, _TODAY, expected=True)[0])
    return digits_in(said) if field == "digits" else said


def _fields(product: Product, name: str, field: str, clips: Sequence[Clip], *, show: bool) -> None:
    right = 0
    for clip, row in zip(clips, product.hear(clips, "understand", "--field", field), strict=True):
        meant, taken = (re.sub(r"\W", "", str(v)) for v in (_meant(field, clip.said), row["value"]))
        right += meant == taken.lower()
        if meant != taken.lower() and show:
            click.echo(f"    {clip.said} -> {row}")
    click.echo(f"{name}: {right} of {len(clips)}")


@click.command()
@click.argument("public", type=click.Path(exists=True, path_type=Path))
@click.option("--commit", help="Measure this commit, and not the checkout.")
@click.option("--show", is_flag=True, help="Print each miss.")
def main(public: Path, commit: str | None, show: bool) -> None:
    """PUBLIC is the folder of public data."""
    with tempfile.TemporaryDirectory(prefix="clinicline-bench-") as scratch:
        product = Product(Path(scratch), commit)
        _word_errors(product, list(_turns(public / "harper_valley")), show=show)
        for name, field, clips in (
            ("Spelt names", "name", _labelled(public / "an4", "spelled_surname")),
            ("Phone numbers", "digits", _labelled(public / "an4", "phone_number")),
            ("Birth dates", "birth_date", _labelled(public / "an4", "date_of_birth")),
            ("Ten digits, a second apart", "digits", list(_slow_numbers(public / "digits"))),
        ):
            _fields(product, name, field, clips, show=show)


if __name__ == "__main__":
    main()
