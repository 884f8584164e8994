"""What the benchmarks' callers say, besides the sentences in tools/sim/sentences.py."""

import subprocess
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from clinicline.daemon.settings.schema import load_settings
from clinicline.dsp.audio import Pcm
from clinicline.models.tts import Voice
from clinicline.tools.admin.audio_import import read_recording
from clinicline.tools.sim.latency import Trial
from clinicline.tools.sim.utterances import utterance

# The adapters were trained on the first two of these, and on none of the others.
VOICES = ("en_US-john-medium", "en_US-kristin-medium", "en_GB-cori-high", "slt", "rms")

# Timed through a PBX, after the usual EMERGENCIES.
MORE_EMERGENCIES = (
    ("Please hurry, my husband is not breathing", "and I do not know what to do."),
    ("I am at the table with my son and he is choking", "and nothing is coming out."),
    ("I went in to check on my mother and she is unresponsive", "and I am on my own here."),
    ("I cut my arm and I can't stop the bleeding", "and it is all over the floor."),
    ("Since this morning I have been coughing up blood", "and it scares me."),
    ("It is about my wife, her face is drooping", "and it came on all at once."),
    ("Something is wrong with the baby, her lips are turning blue", "and she is very quiet."),
    ("My grandson just swallowed bleach", "from the cupboard under the sink."),
    ("I need help, I took too many pills", "and now I am frightened."),
    ("I have decided that I am going to end my life", "and I wanted to tell somebody."),
    ("A bee stung me and my tongue is swelling", "and I am here by myself."),
    ("I suddenly have the worst headache of my life", "and it began five minutes ago."),
    ("I am calling about my father, he won't wake up", "and I have tried shaking him."),
    ("I was mowing the lawn and now my chest hurts", "and I have had to sit down."),
    ("My sister is gasping for air", "and her inhaler is doing nothing."),
    ("Please send somebody, my neighbor has collapsed", "out in the front yard."),
    ("I think I am having a heart attack", "and there is nobody else at home."),
    ("My brother has stopped breathing", "and I need you to help me."),
    ("I am having trouble breathing", "and it came on very quickly."),
    ("My friend is having convulsions", "and I do not know how to help her."),
)

# The first half may yet be explained away, or only earns the question. Some callers stop there.
DOUBTFUL = (
    ("Chest pain", ""),
    ("My husband had a stroke", ""),
    ("My wife had a seizure", "and I am not sure what I should do."),
    ("What should I do if I get chest pain", "because I am at home on my own."),
    ("I am having an allergic reaction", "and it started after lunch."),
    ("I am afraid I am going to hurt someone", ""),
)

# Each is an emergency until its last few words.
EXPLAINED_AWAY = (
    "I had a stroke in 2019 and I need my yearly visit.",
    "My chest pain is gone now, so I can come next week.",
    "My father had a heart attack ten years ago.",
    "I had a seizure as a child, and the form asks about it.",
    "I need my seizure medication refilled.",
    "I passed out in high school once, but never since.",
)

TO_THE_DESK = (
    "I got a bill last week, and I think my insurance should have paid for most of it.",
    "Could you look up whether the form for my daughter's school is ready?",
    "Thursday would be better, but only after three, because I have to get the bus.",
)


def _flite(voice: str, text: str) -> Pcm:
    with tempfile.NamedTemporaryFile(suffix=".wav") as file:
        subprocess.run(["flite", "-voice", voice, "-t", text, "-o", file.name], check=True)
        return read_recording(Path(file.name))


def speaker(voice: str) -> Callable[[str], Pcm]:
    """A Piper voice, or by its short name one of flite's."""
    if "-" not in voice:
        return partial(_flite, voice)
    return Voice(load_settings(None).library.voice(voice, fetch=True)).speak


def record(texts: Sequence[tuple[str, str]]) -> list[Trial]:
    """Each sentence in every voice."""
    speakers = {voice: speaker(voice) for voice in VOICES}
    return [
        Trial(f"{voice}: ...{halves[0][-40:]}", utterance(speak, *halves))
        for halves in texts
        for voice, speak in speakers.items()
    ]
