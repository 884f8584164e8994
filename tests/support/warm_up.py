"""Fills the caches of a new machine, which takes longer than any test's deadline allows."""

import asyncio
import importlib

from clinicline.daemon.practice.retrieval import PassageSearch
from clinicline.daemon.settings.snapshot import load_snapshot
from clinicline.daemon.speech.asr_pool import render_phrases


async def speak_every_phrase():
    demo = load_snapshot(None, demo=True)
    halves = (demo.spoken_texts[first::2] for first in (0, 1))
    await asyncio.gather(
        *(render_phrases(demo.settings, half, demo.greeting_texts) for half in halves)
    )


if __name__ == "__main__":
    # This compiles the audio kernels, which every test process would otherwise do for itself.
    importlib.import_module("clinicline.daemon.app.line")
    demo = load_snapshot(None, demo=True)
    PassageSearch(demo.script.pages, demo.settings.library)
    asyncio.run(speak_every_phrase())
