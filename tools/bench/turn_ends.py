"""How often real callers are cut off, and how long the assistant waits once they have finished.

Each Harper Valley caller's track goes through a call's speech path and its endpointing, on a clock
that waits for the recognisers. The bank's agent decides what was asked.
"""

import re
import statistics
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

import click
import numpy as np

from clinicline.daemon.call.file_transcriber import FileTranscriber
from clinicline.daemon.dialogue import endpointing
from clinicline.daemon.dialogue.nlu.asr_prompts import steer_for
from clinicline.daemon.dialogue.nlu.understanding import Understanding
from clinicline.daemon.dialogue.nlu.utterance import Utterance
from clinicline.daemon.dialogue.state import Asking
from clinicline.daemon.settings.snapshot import Snapshot, load_snapshot
from clinicline.dsp.audio import RATE, Pcm, silence
from clinicline.models.embedding import Embedder
from clinicline.tools.admin.audio_import import read_recording
from clinicline.tools.bench.corpus import rows_of
from clinicline.tools.bench.real_speech import words_of

# The agents are slow to answer, and after a longer silence than this a caller is only prompting.
_LONGEST_PAUSE_MS = 2000
_MARGIN_MS = 250
# The least that recognition takes on a live call.
_PASS_S = 0.2
_QUESTIONS = (
    ("how can i help", Asking("intent", "intent", "intent", "")),
    ("anything else", Asking("anything_else", "yes_no", "anything_else", "")),
    ("phone number", Asking("phone", "phone", "phone", "")),
    ("what (day|time)", Asking("date", "date", "date", "")),
    ("", Asking("reason", "text", "reason", "")),
)


@dataclass(frozen=True)
class Answer:
    asking: Asking
    words: str
    pcm: Pcm


@dataclass
class Outcome:
    cut_off: bool = False
    recovered: bool = True  # the reply was taken back, and the whole answer heard afresh
    wait_s: float | None = None  # after the true end
    notes: list[str] = field(default_factory=list)


def _answers(folder: Path) -> Iterator[Answer]:
    for call in rows_of(folder / "manifest.jsonl"):
        track = read_recording(folder / call["path"])
        asked = ""
        groups: list[tuple[str, list[dict[str, Any]]]] = []
        ended_ms = -_LONGEST_PAUSE_MS
        for turn in (turn for turn in call["turns"] if words_of(turn["text"])):
            if turn["speaker"] == "agent":
                asked = turn["text"] if len(turn["text"].split()) > 3 else asked
                continue
            if turn["offset_ms"] - ended_ms >= _LONGEST_PAUSE_MS:
                groups.append((asked, []))
            groups[-1][1].append(turn)
            ended_ms = turn["offset_ms"] + turn["duration_ms"]
        for asked, turns in groups:
            asking = next(asking for pattern, asking in _QUESTIONS if re.search(pattern, asked))
            start_ms = turns[0]["offset_ms"] - _MARGIN_MS
            end_ms = turns[-1]["offset_ms"] + turns[-1]["duration_ms"] + _MARGIN_MS
            pcm = track[start_ms * RATE // 1000 : end_ms * RATE // 1000]
            yield Answer(asking, " / ".join(turn["text"] for turn in turns), pcm)


def _hear(
    answer: Answer, snapshot: Snapshot, transcriber: FileTranscriber, language: Understanding
) -> Outcome:
    outcome = Outcome()
    replied_at = None
    answered = (0, 0.0)  # how many turns, and until when
    steer = steer_for(answer.asking, snapshot, ())
    for now, speech in transcriber.ticks(np.concatenate([answer.pcm, silence(1)]), steer):
        stream = speech.stream
        turns = stream.callers_turns
        if replied_at and stream.last_voice > answered[1]:
            outcome.cut_off = True
            outcome.recovered &= endpointing.had_only_paused(turns[answered[0] :], replied_at)
            outcome.notes.append(f"went on after {now - answered[1]:.2f} s")
            replied_at = None
        readings = stream.readings(turns) if turns and not replied_at else None
        if not (readings and readings.is_final and readings.hypotheses):
            continue
        heard = [Utterance(each.text, date(2027, 1, 1), language) for each in readings.hypotheses]
        wait_s = endpointing.patience(answer.asking, heard, readings.finished)
        wait_s = max(wait_s, _PASS_S, endpointing.least_pause(None, was_cut_off=outcome.cut_off))
        if now - stream.last_voice >= wait_s:
            replied_at = now
            answered = len(turns), stream.last_voice
            outcome.wait_s = wait_s
            outcome.notes.append(f"{heard[0].text} ({readings.finished or 0:.2f}, {wait_s:.2f} s)")
    return outcome


@click.command()
@click.argument("public", type=click.Path(exists=True, path_type=Path))
@click.option("--show", is_flag=True, help="Print each answer.")
def main(public: Path, show: bool) -> None:
    """PUBLIC is the folder of public data."""
    snapshot = load_snapshot(None, demo=True)
    embedder = Embedder(snapshot.settings.library.embedder())
    language = Understanding(snapshot.script, embedder, snapshot.rulebook)
    transcriber = FileTranscriber(snapshot, None)
    outcomes = []
    for answer in _answers(public / "harper_valley"):
        outcomes.append(outcome := _hear(answer, snapshot, transcriber, language))
        if show:
            click.echo(f"    {answer.asking.name}: {answer.words} -> {'; '.join(outcome.notes)}")
    cut_off = sum(outcome.cut_off for outcome in outcomes)
    lost = sum(not outcome.recovered for outcome in outcomes)
    click.echo(f"Of {len(outcomes)} turns, {cut_off} were cut off, and {lost} were not recovered.")
    waits = [1000 * outcome.wait_s for outcome in outcomes if outcome.wait_s]
    median = statistics.median(waits)
    click.echo(f"Wait at the end: median {median:.0f} ms, p95 {np.percentile(waits, 95):.0f} ms")


if __name__ == "__main__":
    main()
