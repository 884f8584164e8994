"""Plays a scenario aloud: through TTS and G.711, to a real daemon with the candidate's content."""

import asyncio
import contextlib
import functools
import itertools
import json
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

import tomlkit

from clinicline.daemon.gate.evidence import Evidence
from clinicline.daemon.gate.fixtures import Fixtures
from clinicline.daemon.gate.runner import Candidate
from clinicline.daemon.gate.scenario import Scenario
from clinicline.daemon.gate.simulated_caller import CallerLine, SimulatedCaller
from clinicline.daemon.gate.text_player import CallerNotes, OutOfBounds, ScenarioPlayer
from clinicline.daemon.runtime.files import write_whole
from clinicline.daemon.settings.schema import FILE_NAME
from clinicline.daemon.settings.snapshot import Snapshot
from clinicline.daemon.settings.versions.content import SETTINGS_FILE
from clinicline.daemon.store.store import Store
from clinicline.dsp.audio import RATE
from clinicline.models.tts import Voice
from clinicline.tools.admin.call_timeline import latest_call, once_ended
from clinicline.tools.sim.bad_line import LEAD_S, over_a_bad_line
from clinicline.tools.sim.fixed_clock_daemon import CLOCK
from clinicline.tools.sim.local_daemon import LocalDaemon
from clinicline.tools.sim.phone import CallError, Phone, phone_at
from clinicline.tools.sim.ports import free_port
from clinicline.tools.sim.spoken_caller import SpokenCaller, TurnTaking
from clinicline.tools.sim.utterances import SpokenSentence, trimmed, whole_sentence

VOICES = ("en_US-john-medium", "en_US-kristin-medium", "en_US-ljspeech-medium")
_LONGEST_CALL_S = 900
_PAUSE_S = 0.7
_POLL_S = 0.1
_LISTENERS_S = 10
_NOISE_BELOW_DB = 25
_LOST = 0.01  # an ordinary mobile call


def _write_folder(candidate: Candidate, folder: Path) -> None:
    """No network address, secret or outside service of the clinic's goes into it."""
    candidate.content.write_to(folder)
    if (schedule := candidate.folder / "schedule.toml").exists():
        shutil.copy(schedule, folder)
    settings = candidate.settings
    keys = json.loads(candidate.content.files[SETTINGS_FILE])
    keys["clinic"] = settings.clinic.model_dump(
        mode="json", exclude={"timezone"}, exclude_none=True
    )
    keys["flows"] = settings.flows.model_dump(exclude_none=True)
    keys["practice"]["controlled_refills"] = settings.practice.controlled_refills
    keys["desk"]["takes_details"] = settings.desk.takes_details
    keys["desk"] |= {"answers_after_hours": settings.desk.answers_after_hours, "loop_window_s": 0}
    keys |= settings.model_dump(mode="json", include={"asr", "tts", "models"}, exclude_none=True)
    keys["outbound"] = {"call_back": settings.outbound.call_back}
    keys["routes"] = {name: {} for name in settings.routes}
    keys["triage"] = {"mode": "refer"}
    (folder / FILE_NAME).write_text(tomlkit.dumps(keys), "utf-8")


def _speaker(voice: Voice, seed: int) -> Callable[[CallerLine], SpokenSentence]:
    """Seed 1 has a clean line, and the others have noise and lost packets."""
    turns = itertools.count()

    def speak(line: CallerLine) -> SpokenSentence:
        pcm = trimmed(voice.speak(line.text, steady=True))
        if seed == 1:
            return whole_sentence(pcm)
        noisy = over_a_bad_line(pcm, 1000 * seed + next(turns), 0.2, _NOISE_BELOW_DB, _LOST)
        lead = round(LEAD_S * RATE)
        return SpokenSentence(noisy, decided_at=lead + len(pcm), starts_at=lead)

    return speak


class AudioPlayer:
    mishears = False

    def __init__(
        self,
        daemon: LocalDaemon,
        snapshot: Snapshot,
        loop: asyncio.Runner,
        phone: Phone,
        voices: list[Voice],
    ) -> None:
        self._daemon = daemon
        self._snapshot = snapshot
        self._loop = loop
        self._phone = phone
        self._voices = voices
        self._store = Store(daemon.state)
        self._numbers = itertools.cycle(range(70, 100))

    async def _place(self, notes: CallerNotes, seed: int) -> None:
        number = f"20255501{next(self._numbers)}"
        find = functools.partial(latest_call, self._store, number, datetime.now(UTC))
        voice = self._voices[(seed - 1) % len(self._voices)]
        turn_taking = TurnTaking(_PAUSE_S, talks_over_greeting=seed % 3 == 0, waits_for_reply=True)
        call = await self._phone.dial(self._daemon.sip, number)
        try:
            caller = SpokenCaller(notes.caller, call, find, _speaker(voice, seed), turn_taking)
            while (prompt := await caller.wait_for_turn()) and (line := notes.next_speech(prompt)):
                exchange = await caller.say(line)
                notes.said(line, exchange.starts_at, exchange.ends_at)
            if call.transfer and call.is_up:
                await call.follow_refer()
        finally:
            await call.hang_up()
        record = await asyncio.to_thread(once_ended, find)
        if record and (record["outcome"] or "").endswith("_transfer") and not call.transfer:
            notes.trouble = "The record has a transfer, and no REFER arrived."

    def _wait_for_listeners(self, call_id: str) -> None:
        deadline = time.monotonic() + _LISTENERS_S
        while time.monotonic() < deadline:
            entry = self._store.index.entry(call_id)
            if not (entry and entry["unread"]):
                return
            time.sleep(_POLL_S)

    def play(self, scenario: Scenario, caller: SimulatedCaller, seed: int) -> Evidence:
        write_whole(self._daemon.folder / CLOCK, scenario.now.isoformat().encode())
        fixtures = Fixtures(self._store.engine, self._snapshot.script.schedule, scenario)
        notes = CallerNotes(caller, _LONGEST_CALL_S)
        began = datetime.now(UTC)
        try:
            self._loop.run(self._place(notes, seed))
        except (OutOfBounds, CallError) as error:
            notes.trouble = str(error)
        calls = [
            c for c in self._store.calls(1) if datetime.fromisoformat(c["started_at"]) >= began
        ]
        call_id = calls[0]["id"] if calls else ""
        self._wait_for_listeners(call_id)
        return notes.evidence(scenario, fixtures, self._store, call_id)


def audio_stage(
    candidate: Candidate, names: Sequence[str]
) -> Callable[[Snapshot], contextlib.AbstractContextManager[ScenarioPlayer]]:
    @contextlib.contextmanager
    def opened(snapshot: Snapshot) -> Iterator[ScenarioPlayer]:
        library = candidate.settings.library
        staff = f"127.0.0.1:{free_port()}"
        voices = [Voice(library.voice(name, fetch=True)) for name in names or VOICES]
        with (
            tempfile.TemporaryDirectory(prefix="clinicline-gate-") as name,
            asyncio.Runner() as loop,
        ):
            _write_folder(candidate, Path(name))
            daemon = LocalDaemon(Path(name), staff, {"escalation.ring": False})
            closing = contextlib.AsyncExitStack()
            daemon.module = "clinicline.tools.sim.fixed_clock_daemon"
            with daemon:
                try:
                    phone = loop.run(closing.enter_async_context(phone_at(staff)))
                    yield AudioPlayer(daemon, snapshot, loop, phone, voices)
                finally:
                    loop.run(closing.aclose())

    return opened
