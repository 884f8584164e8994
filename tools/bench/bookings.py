"""Spoken bookings on a real daemon: how many complete, and how soon each reply comes."""

import asyncio
import functools
import json
import re
import statistics
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from enum import StrEnum
from pathlib import Path

import click
import numpy as np

from clinicline.config import SHIPPED
from clinicline.daemon.gate.scenario import Persona, When
from clinicline.daemon.gate.simulated_caller import (
    CallerLine,
    Habits,
    OwnAnswer,
    SimulatedCaller,
    spelt,
)
from clinicline.daemon.lang.en.names import sounds_like
from clinicline.daemon.practice.sheets import read_sheet
from clinicline.daemon.store.queries import Row
from clinicline.daemon.store.store import Store
from clinicline.dsp.audio import Pcm, silence
from clinicline.tools.admin.call_timeline import latest_call, once_ended, timeline
from clinicline.tools.bench.corpus import rows
from clinicline.tools.bench.script import speaker
from clinicline.tools.sim.local_daemon import LocalDaemon
from clinicline.tools.sim.phone import Phone, phone_at
from clinicline.tools.sim.ports import free_port
from clinicline.tools.sim.spoken_caller import Exchange, SpokenCaller
from clinicline.tools.sim.utterances import SpokenSentence, trimmed, whole_sentence

VOICES = (
    "slt",
    "en_US-ljspeech-medium",
    "rms",
    "en_US-john-medium",
    "awb",
    "en_GB-cori-high",
    "en_US-kristin-medium",
)
_LINES = ("opening", "name", "birth_date", "reason", "date", "yes", "no_more")
_SAID_AGAIN = ("opening", "name", "birth_date", "date")
# Or the first callers would all fall silent at the same moments.
_APART_S = 5
_SLOW_MS = 1000
_SOUNDS_RIGHT = 90
# Of the peak. Little of an S gets through a telephone, and without it "yes" is another word.
FAINTEST_SOUND = 0.004
_HESITATIONS_S = (0.3, 0.5, 0.7)


class BookingResult(StrEnum):
    BOOKED = "booked"
    INCOMPLETE = "incomplete"
    WRONG = "WRONG"


def sounds_right(read_back: str, name: str) -> bool:
    """The read-back has the recogniser's spelling, and not the record's."""
    said = re.search(r"I have (?:(?:the|your) name as )?(.+?)\. (?:Born|Is) ", read_back)
    return said is not None and sounds_like(said[1], name) >= _SOUNDS_RIGHT


def _hesitant(speak: Callable[[str], Pcm], text: str, pause_s: float) -> SpokenSentence:
    """A `|` in the text is a hesitation."""
    *early, last = text.split("|")
    parts = [np.concatenate([trimmed(speak(part)), silence(pause_s)]) for part in early]
    return whole_sentence(np.concatenate([*parts, trimmed(speak(last), FAINTEST_SOUND)]))


@dataclass
class BookingCase:
    """One caller's words and recordings, and what came of the call."""

    patient_id: str
    persona: Persona
    wants: When
    lines: dict[str, str]
    repeats: dict[str, str]  # asked a second time, a person speaks afresh and does not hesitate
    recordings: dict[tuple[str, bool], SpokenSentence] = field(default_factory=dict)
    voice: str = ""
    exchanges: list[Exchange] = field(default_factory=list)
    record: Row | None = None

    def record_lines(self, speak: Callable[[str], Pcm], pause_s: float) -> None:
        """Ahead of the calls, so that the daemon has the processor during them."""
        for text in self.lines.values():
            self.recordings[text, False] = _hesitant(speak, text, pause_s)
        for text in self.repeats.values():
            self.recordings[text, True] = _hesitant(speak, text, 0)
        self.recordings["No.", True] = self.recordings["No.", False]

    def play(self, line: CallerLine) -> SpokenSentence:
        return self.recordings[line.text, line.is_repeat]

    def name_of(self, line: CallerLine) -> str:
        texts = self.repeats if line.is_repeat else self.lines
        return next((name for name, text in texts.items() if text == line.text), "no")

    def caller(self) -> SimulatedCaller:
        """It says a bare no to a wrong read-back or offer, and to any question that it lacks."""
        lines = self.lines
        answers = [
            OwnAnswer("name", [lines["spelt"]], if_mentioned="spell"),
            *(OwnAnswer(name, [lines[name]], again=[self.repeats[name]]) for name in _SAID_AGAIN),
            *(OwnAnswer(name, [lines[name]]) for name in ("reason", "dose", "yes", "second")),
            OwnAnswer("goodbye", [lines["no_more"]], again=[self.repeats["no_more"]]),
            OwnAnswer("caller_name", [lines["no"]]),
        ]
        habits = Habits(
            answers, otherwise=lines["no"], insists_until="booked", hears_name=sounds_right
        )
        return SimulatedCaller(self.persona, habits=habits)

    @property
    def result(self) -> BookingResult:
        events = self.record["events"] if self.record else []
        booked = [event for event in events if event["type"] == "booked"]
        if not booked:
            return BookingResult.INCOMPLETE
        is_right_patient = len(booked) == 1 and booked[0]["patient_id"] == self.patient_id
        if is_right_patient and self.wants.holds(datetime.fromisoformat(booked[0]["start"])):
            return BookingResult.BOOKED
        return BookingResult.WRONG


def _cases(name: str) -> Iterator[BookingCase]:
    sheet = read_sheet(SHIPPED / "demo" / "patients.csv", None, "utf-8")
    patients = {row["patient_id"]: row for _, row in sheet.rows}
    for row in rows(f"bookings_{name}"):
        patient = patients[row["patient"]]
        given = patient["given_name"]
        family = patient["family_name"]
        wants = When(date.fromisoformat(row["wants"]), half=row["half"] or "")
        persona = Persona(name=f"{given} {family}", born=date.fromisoformat(patient["birth_date"]))
        lines = {key: row[key] for key in _LINES}
        lines["no"] = "No."
        lines["second"] = "The second one, please."
        lines["spelt"] = f"{spelt(given)} {spelt(family)}"
        lines["dose"] = "Just as it says on the label."
        repeats = {key: lines[key].replace("|", "") for key in _SAID_AGAIN}
        repeats |= {"yes": "Yes.", "no_more": "No, thank you."}
        persona = persona.model_copy(update={"day": wants})
        yield BookingCase(row["patient"], persona, wants, lines, repeats)


def _record_lines(cases: Sequence[BookingCase]) -> None:
    speakers = {name: speaker(name) for name in VOICES}
    for number, case in enumerate(cases):
        case.voice = VOICES[number % len(VOICES)]
        case.record_lines(speakers[case.voice], _HESITATIONS_S[number % len(_HESITATIONS_S)])


async def _call_in_turn(
    phone: Phone, daemon: LocalDaemon, cases: Iterator[tuple[int, BookingCase]], delay_s: float
) -> None:
    await asyncio.sleep(delay_s)
    store = Store(daemon.state)
    for index, case in cases:
        number = f"20255501{index:02}"
        find = functools.partial(latest_call, store, number, datetime.now(UTC) - timedelta(1))
        call = await phone.dial(daemon.sip, number)
        case.exchanges = await SpokenCaller(case.caller(), call, find, case.play).converse()
        case.record = await asyncio.to_thread(once_ended, find)


async def _run(cases: Sequence[BookingCase], at_once: int) -> None:
    waiting = enumerate(cases)
    staff = f"127.0.0.1:{free_port()}"
    settings = {"calls.capacity": 16, "desk.loop_window_s": 0}
    with tempfile.TemporaryDirectory(prefix="clinicline-bench-") as folder:
        daemon = LocalDaemon(Path(folder), staff, settings)
        daemon.module = "clinicline.tools.sim.fixed_clock_daemon"
        with daemon:
            async with phone_at(staff) as phone:
                await asyncio.gather(
                    *(
                        _call_in_turn(phone, daemon, waiting, line * _APART_S)
                        for line in range(at_once)
                    )
                )
            click.echo(f"{daemon.memory_mb():.0f} MB. Mean ms: {json.dumps(daemon.stage_ms())}")


def _show_faults(cases: Sequence[BookingCase]) -> None:
    for case in cases:
        is_long = len(case.exchanges) > len(_LINES) + 1
        if case.record and (case.result is not BookingResult.BOOKED or is_long):
            click.echo(timeline(case.record))
    for index, case in enumerate(cases):
        for turn in case.exchanges:
            if turn.cut_off:
                click.echo(f"  {index}, cut off: {turn.line.text}")
            elif turn.reply_ms and turn.reply_ms > _SLOW_MS:
                click.echo(f"  {index}, {turn.reply_ms:.0f} ms: {turn.line.text}")


def _spread(name: str, times: list[float]) -> None:
    if times:
        median = statistics.median(times)
        high = np.percentile(times, 95)
        click.echo(f"{name:<28}{len(times):>5}  median {median:4.0f} ms  p95 {high:4.0f} ms")


def _report(cases: Sequence[BookingCase]) -> None:
    results = Counter(case.result for case in cases)
    click.echo(", ".join(f"{results[result]} {result}" for result in BookingResult))
    for voice in VOICES:
        own = [case.result is BookingResult.BOOKED for case in cases if case.voice == voice]
        click.echo(f"  {voice}: {sum(own)} of {len(own)}")
    turns = [(case.name_of(turn.line), turn) for case in cases for turn in case.exchanges]
    click.echo(f"Cut off: {sum(turn.cut_off for _, turn in turns)} of {len(turns)} turns")
    replies = [(name, turn.reply_ms) for name, turn in turns if turn.reply_ms]
    _spread("Every reply", [ms for _, ms in replies])
    _spread("After a yes or no", [ms for name, ms in replies if name in ("yes", "no", "no_more")])
    for line in (*_LINES, "no", "second", "spelt", "dose"):
        _spread(f"  after {line}", [ms for name, ms in replies if name == line])
    _spread("Greeting paused", [case.exchanges[0].barge_in_ms for case in cases if case.exchanges])


@click.command()
@click.option("--cases", "name", type=click.Choice(["scoring", "development"]), default="scoring")
@click.option("--at-once", default=1, help="Calls at the same time.")
@click.option("--every", default=1, help="Take one case in this many.")
@click.option("--show", is_flag=True, help="Print each call that did not book, and each bad turn.")
def main(name: str, at_once: int, every: int, show: bool) -> None:
    """Needs flite, for three of its voices."""
    cases = list(_cases(name))[::every]
    _record_lines(cases)
    asyncio.run(_run(cases, at_once))
    if show:
        _show_faults(cases)
    _report(cases)


if __name__ == "__main__":
    main()
