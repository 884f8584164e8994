"""Speaks example turns over a bad line to the recogniser, and writes down what it got wrong."""

import difflib
import itertools
import random
import re

import click

from clinicline.daemon.lang.example_turns import Example, Piece, folder_of, read_examples
from clinicline.daemon.settings.snapshot import load_snapshot
from clinicline.daemon.speech.backlog import Lane
from clinicline.daemon.speech.plan import AsrPlan
from clinicline.daemon.triage.words import plain
from clinicline.tools.bench.script import speaker
from clinicline.tools.sim.bad_line import over_a_bad_line
from clinicline.tools.train.encoder.mishear import VOICES, with_marks

OUTPUT = folder_of("en") / "misheard.txt"
_MOST_WORDS = 20
_LEAST_ALIKE = 0.8


def misheard(example: Example, transcript: str) -> str | None:
    """Its marked line. None if it was heard rightly, or so badly that its labels may not hold."""
    said = plain(example.text)
    likeness = difflib.SequenceMatcher(None, said, plain(transcript), autojunk=False).ratio()
    if not _LEAST_ALIKE <= likeness < 1:
        return None
    words = [(word, piece) for piece in example.pieces for word in piece.text.split()]
    marks = [(word, piece) for word, piece in words if re.search(r"\w", word)]
    heard = with_marks(marks, re.sub(r"[][|{}+#]", "", transcript).split(), Piece(""))
    parts = []
    for is_question, stretch in itertools.groupby(heard, lambda word: word[1].is_question):
        runs = []
        for tag, run in itertools.groupby(stretch, lambda word: word[1].tag):
            text = " ".join(word for word, _ in run)
            inside = text.rstrip(".,?!")
            runs.append(f"[{inside}|{tag}]{text[len(inside) :]}" if tag != "none" else text)
        parts.append(f"{{{' '.join(runs)}}}" if is_question else " ".join(runs))
    return " ".join(parts)


@click.command()
@click.option("--count", default=4000, help="How many examples to speak.")
def main(count: int) -> None:
    chance = random.Random(0)
    settings = load_snapshot(None).settings
    recognizer = AsrPlan.of(settings).setups(())[Lane.FAST].load()
    speakers = list(map(speaker, VOICES))
    paths = sorted(set(OUTPUT.parent.glob("*.txt")) - {OUTPUT})
    examples = (each for path in paths for each in read_examples(path) if not each.is_held_out)
    short = [each for each in examples if len(each.text.split()) <= _MOST_WORDS]
    with OUTPUT.open("w", encoding="utf-8", buffering=1) as file:
        file.write("# Other examples, as the recogniser misheard them. `make turns` writes this.\n")
        for number, example in enumerate(chance.sample(short, min(count, len(short)))):
            pcm = chance.choice(speakers)(example.text)
            line = over_a_bad_line(pcm, number, 0.2, chance.uniform(13, 28), 0.015)
            if heard := misheard(example, recognizer.transcribe(line).text):
                labels = "".join(f" +{label}" for label in sorted(example.labels))
                file.write(f"## {example.context}:\n{heard}{labels}\n")


if __name__ == "__main__":
    main()
