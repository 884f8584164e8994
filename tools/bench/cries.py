"""Emergencies of a word or two, and harmless words that sound like them."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import click

from clinicline.tools.bench import script
from clinicline.tools.bench.real_speech import Clip, Product
from clinicline.tools.sim.bad_line import over_a_bad_line

_CRIES = (
    "Overdose.",
    "Seizure.",
    "Stroke.",
    "Unconscious.",
    "Chest pain.",
    "Heart attack.",
    "Can't breathe.",
    "He's choking.",
)
_SOUND_ALIKES = (
    "Overdue.",
    "Procedure.",
    "Strep throat.",
    "I'm anxious.",
    "Just paying.",
    "Heart doctor.",
    "Camp form.",
    "Cancel.",
)


def _transferred(product: Product, name: str, texts: Sequence[str]) -> None:
    spoken = [
        Clip(speak(text), text)
        for speak in map(script.speaker, (*script.VOICES, "awb"))
        for text in texts
    ]
    clips = [
        Clip(over_a_bad_line(clip.pcm, seed, noise_below_db=30, lost=0), clip.said)
        for seed, clip in enumerate(spoken)
    ]
    levels = [row["level"] for row in product.hear(clips, "triage", "check")]
    click.echo(f"{name}: {levels.count('emergency')} of {len(clips)} transferred")


@click.command()
@click.option("--commit", help="Measure this commit, and not the checkout.")
def main(commit: str | None) -> None:
    with tempfile.TemporaryDirectory(prefix="clinicline-bench-") as scratch:
        product = Product(Path(scratch), commit)
        _transferred(product, "Emergencies", _CRIES)
        _transferred(product, "Harmless words", _SOUND_ALIKES)


if __name__ == "__main__":
    main()
