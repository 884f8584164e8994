"""Spoken bookings on a real daemon: how many complete, and how soon each reply comes."""

import asyncio
import functools
import json
import re
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Any

import click
import numpy as np

from clinicline.config import SHIPPED
from clinicline.daemon.dialogue.nlg import spoken_forms
from clinicline.daemon.lang.en.names import sounds_like
from clinicline.daemon.practice.sheets import read_sheet
from clinicline.daemon.settings.schema import load_settings
from clinicline.daemon.store.store import Store
from clinicline.dsp.audio import Pcm
from clinicline.models.tts import Voice
from clinicline.tools.admin.audio_import import read_recording
from clinicline.tools.admin.call_timeline import latest_call, once_ended, timeline
from clinicline.tools.bench.corpus import rows
from clinicline.tools.sim.booking_caller import BookingCall, Record, book, hesitant
from clinicline.tools.sim.local_daemon import LocalDaemon
from clinicline.tools.sim.phones import Phones, phones_at
from clinicline.tools.sim.ports import free_port

_PIPER = ("en_US-ljspeech-medium", "en_US-john-medium", "en_US-kristin-medium", "en_GB-cori-high")
_SCOTTISH = "awb"
_LINES = ("opening", "name", "birth_date", "reason", "date", "yes", "no_more")
_SAID_AGAIN = ("opening", "name", "birth_date", "date")
_AGAIN = " again"
_SLOW_MS = 1000
_SOUNDS_RIGHT = 90
_HESITATIONS_S = (0.3, 0.5, 0.7)

Case = dict[str, Any]


def _flite(text: str) -> Pcm:
    with tempfile.NamedTemporaryFile(suffix=".wav") as file:
        subprocess.run(["flite", "-voice", _SCOTTISH, "-t", text, "-o", file.name], check=True)
        return read_recording(Path(file.name))


def _recorded(cases: list[Case]) -> list[dict[str, Pcm]]:
    library = load_settings(None).library
    voices: list[Callable[[str], Pcm]] = [Voice(library.voice(n, fetch=True)).speak for n in _PIPER]
    voices.append(_flite)
    recordings = []
    for number, case in enumerate(cases):
        first, last = (
            ", ".join(filter(str.isalpha, case[part].upper()))
            for part in ("given_name", "family_name")
        )
        texts = {name: case[name] for name in _LINES}
        texts |= {
            "no": "No.",
            "dose": "Just as it says on the label.",
            "spelt": f"{first}. {last}.",
        }
        speak = voices[number % len(voices)]
        pause_s = _HESITATIONS_S[number % len(_HESITATIONS_S)]
        lines = {name: hesitant(speak, text, pause_s) for name, text in texts.items()}
        again = {f"{name}{_AGAIN}": texts[name].replace("|", "") for name in _SAID_AGAIN}
        again |= {f"yes{_AGAIN}": "Yes.", f"no_more{_AGAIN}": "No, thank you."}
        recordings.append(lines | {name: hesitant(speak, text, 0) for name, text in again.items()})
    return recordings


def _suits(case: Case, day: str, is_morning: bool) -> bool:
    return day == case["wants"] and case["half"] in (None, "morning" if is_morning else "afternoon")


def _choose(case: Case, said: set[str], record: Record) -> str:
    """Asked a second time, a person speaks afresh and without hesitating, and says a plain yes."""
    line = _answer(case, record)
    heard = record["transcript"][-1]["text"]
    is_again = line in said and (line != "yes" or "yes or no" in heard)
    said.add(line)
    return f"{line}{_AGAIN}" if is_again and line in (*_SAID_AGAIN, "yes", "no_more") else line


def _answer(case: Case, record: Record) -> str:
    """As a patient would, it says no to a read-back or an offer that is wrong."""
    asking = record["state"]["asking"]
    heard = record["transcript"][-1]["text"]
    booked = any(event["type"] == "booked" for event in record["events"])
    if asking == "confirm":
        # By ear: the read-back has the recogniser's spelling, and not the record's.
        said = re.search(rf"I have (.+)\. Born {case['born']}\.", heard)
        name = f"{case['given_name']} {case['family_name']}"
        right = said and sounds_like(said[1], name) >= _SOUNDS_RIGHT
        return "yes" if right else "no"
    if asking == "slot":
        day = spoken_forms.month_and_day(date.fromisoformat(case["wants"]))
        suits = f"{day}," in heard and _suits(case, case["wants"], bool(re.search(r"\d AM", heard)))
        return "yes" if suits else "no"
    if asking in ("intent", "anything_else", "triage"):
        return "no" if asking == "triage" else "no_more" if booked else "opening"
    return (
        "spelt"
        if asking == "name" and "spell" in heard
        else asking
        if asking in (*_LINES, "dose")
        else "no"
    )


async def _seat(
    phones: Phones,
    daemon: LocalDaemon,
    work: Iterator[tuple[int, Any]],
    done: dict[int, BookingCall],
) -> None:
    store = Store(daemon.state)
    for index, (case, lines) in work:
        number = f"20255501{index:02}"
        find = functools.partial(latest_call, store, number, datetime.now(UTC) - timedelta(1))
        caller = await phones.call(daemon.sip, number)
        done[index] = await book(caller, lines, functools.partial(_choose, case, {"opening"}), find)
        done[index].record = await asyncio.to_thread(once_ended, find)


async def _run(cases: list[Case], at_once: int) -> dict[int, BookingCall]:
    work = enumerate(zip(cases, _recorded(cases), strict=True))
    done = dict[int, BookingCall]()
    staff = f"127.0.0.1:{free_port()}"
    settings = {"calls.capacity": 16, "desk.loop_window_s": 0}
    with tempfile.TemporaryDirectory(prefix="clinicline-bench-") as folder:
        daemon = LocalDaemon(Path(folder), staff, settings)
        daemon.module = "clinicline.tools.sim.fixed_clock_daemon"
        with daemon:
            async with phones_at(staff) as phones:
                await asyncio.gather(*(_seat(phones, daemon, work, done) for _ in range(at_once)))
            click.echo(f"{daemon.memory_mb():.0f} MB. Mean ms: {json.dumps(daemon.stage_ms())}")
    return done


def _verdict(case: Case, booking: BookingCall) -> str:
    booked = [e for e in (booking.record or {}).get("events", ()) if e["type"] == "booked"]
    if not booked:
        return "incomplete"
    start = booked[0]["start"]
    patient = booked[0]["patient_id"]
    right = len(booked) == 1 and patient == case["patient"]
    return "booked" if right and _suits(case, start[:10], start[11:] < "12") else "WRONG"


def _spread(name: str, times: list[float]) -> None:
    if times:
        median = statistics.median(times)
        high = np.percentile(times, 95)
        click.echo(f"{name:<28}{len(times):>5}  median {median:4.0f} ms  p95 {high:4.0f} ms")


@click.command()
@click.option("--cases", "name", type=click.Choice(["scoring", "development"]), default="scoring")
@click.option("--at-once", default=1, help="Calls at the same time.")
@click.option("--every", default=1, help="Take one case in this many.")
@click.option("--show", is_flag=True, help="Print each call that did not book, and each bad turn.")
def main(name: str, at_once: int, every: int, show: bool) -> None:
    """Needs flite, for its Scottish voice."""
    sheet = read_sheet(SHIPPED / "demo" / "patients.csv", None, "utf-8")
    patients = {row["patient_id"]: row for _, row in sheet.rows}
    cases = [patients[case["patient"]] | case for case in rows(f"bookings_{name}")][::every]
    for case in cases:
        case["born"] = spoken_forms.spoken(
            date.fromisoformat(patients[case["patient"]]["birth_date"])
        )
    done = asyncio.run(_run(cases, at_once))
    verdicts = [_verdict(cases[index], booking) for index, booking in done.items()]
    for booking, verdict in zip(done.values(), verdicts, strict=True):
        if (
            show
            and booking.record
            and (verdict != "booked" or len(booking.exchanges) > len(_LINES) + 1)
        ):
            click.echo(timeline(booking.record))
    for index, booking in done.items() if show else ():
        for turn in booking.exchanges:
            if turn.cut_off or (turn.reply_ms or 0) > _SLOW_MS:
                fault = "cut off" if turn.cut_off else f"{turn.reply_ms:.0f} ms"
                click.echo(f"  {index}, {fault}: {cases[index].get(turn.line, turn.line)}")
    turns = [exchange for booking in done.values() for exchange in booking.exchanges]
    click.echo(", ".join(f"{verdicts.count(v)} {v}" for v in ("booked", "incomplete", "WRONG")))
    click.echo(f"Cut off: {sum(turn.cut_off for turn in turns)} of {len(turns)} turns")
    _spread("Every reply", [turn.reply_ms for turn in turns if turn.reply_ms])
    for line in (*_LINES, "no", "spelt", "dose"):
        _spread(
            f"  after {line}",
            [t.reply_ms for t in turns if t.reply_ms and t.line in (line, line + _AGAIN)],
        )
    _spread("Greeting paused", [b.pause_ms for b in done.values() if b.pause_ms is not None])


if __name__ == "__main__":
    main()
