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
from clinicline.daemon.gate.simulated_caller import AssistantPrompt, CallerLine, SimulatedCaller
from clinicline.daemon.gate.text_player import Notes, OutOfBounds, ScenarioPlayer
from clinicline.daemon.runtime.files import write_whole
from clinicline.daemon.settings.schema import FILE_NAME
from clinicline.daemon.settings.snapshot import Snapshot
from clinicline.daemon.settings.versions.content import SETTINGS_FILE
from clinicline.daemon.store.queries import Row
from clinicline.daemon.store.store import Store
from clinicline.dsp.audio import RATE
from clinicline.models.tts import Voice
from clinicline.tools.admin.call_timeline import latest_call, once_ended
from clinicline.tools.sim import phones as sip
from clinicline.tools.sim.bad_line import LEAD_S, over_a_bad_line
from clinicline.tools.sim.fixed_clock_daemon import CLOCK
from clinicline.tools.sim.local_daemon import LocalDaemon
from clinicline.tools.sim.ports import free_port
from clinicline.tools.sim.utterances import trimmed

VOICES = ("en_US-john-medium", "en_US-kristin-medium", "en_US-ljspeech-medium")
_LONGEST_CALL_S = 900
_LONGEST_REPLY_S = 60
_AGENT_DONE_S = 0.7
_BREAKS_IN_AFTER_S = 1
_POLL_S = 0.1
_SETTLES_S = 10
_NOISE_BELOW_DB = 25
_LOST = 0.01  # an ordinary mobile call


def _write_folder(candidate: Candidate, folder: Path) -> None:
    """No address, secret or outside service of the clinic's goes into it."""
    candidate.content.write_to(folder)
    if (schedule := candidate.folder / "schedule.toml").exists():
        shutil.copy(schedule, folder)
    settings = candidate.settings
    keys = json.loads(candidate.content.files[SETTINGS_FILE])
    keys["desk"] |= {"answers_after_hours": settings.desk.answers_after_hours, "loop_window_s": 0}
    for name in ("asr", "tts", "models"):
        keys[name] = getattr(settings, name).model_dump(mode="json", exclude_none=True)
    keys["outbound"] = {"call_back": settings.outbound.call_back}
    keys["triage"] = {"mode": "refer"}
    (folder / FILE_NAME).write_text(tomlkit.dumps(keys), "utf-8")


class _PlayedCall:
    def __init__(
        self, phone: sip.Caller, find: Callable[[], Row | None], voice: Voice, seed: int
    ) -> None:
        self._phone = phone
        self._find = find
        self._voice = voice
        self._seed = seed
        self._answered_after = -1.0
        self._turns = itertools.count()

    @property
    def _goes_on(self) -> bool:
        return self._phone.is_up and not self._phone.handover

    async def _next_prompt(self) -> tuple[AssistantPrompt, datetime] | None:
        """As soon as the agent has begun its reply. With when the call began."""
        deadline = time.monotonic() + _LONGEST_REPLY_S
        while self._goes_on:
            if time.monotonic() > deadline:
                raise OutOfBounds(f"The agent did not reply in {_LONGEST_REPLY_S} s.")
            await self._phone.wait_for_handover(_POLL_S)
            call = await asyncio.to_thread(self._find) or {"transcript": []}
            new = [line for line in call["transcript"] if line["at"] > self._answered_after]
            if new and new[-1]["speaker"] == "agent":
                began = datetime.fromisoformat(call["started_at"])
                state = call["state"]
                safety = [e["type"] for e in call["events"] if e["type"] in ("clarify", "answer")]
                asking = state["asking"]
                subject = state["asking_about"]
                if safety[-1:] == ["clarify"]:
                    asking = subject = "triage"
                replies = itertools.takewhile(lambda line: line["speaker"] == "agent", new[::-1])
                say = " ".join(line["text"] for line in list(replies)[::-1])
                return AssistantPrompt(
                    say, asking, subject, _since(began), call["transcript"]
                ), began
        return None

    async def _wait_for_quiet(self) -> None:
        began = time.monotonic()
        while self._goes_on and (now := time.monotonic()) < began + _LONGEST_REPLY_S:
            if now - max(began, self._phone.last_sound_at) > _AGENT_DONE_S:
                return
            await self._phone.wait_for_handover(_POLL_S)

    async def _say(self, speech: CallerLine, began: datetime, notes: Notes) -> None:
        pcm = trimmed(await asyncio.to_thread(self._voice.speak, speech.text, steady=True))
        lead_s = LEAD_S * (self._seed > 1)
        lasts_s = len(pcm) / RATE
        noise = 1000 * self._seed + next(self._turns)
        sent = over_a_bad_line(pcm, noise, 0.2, _NOISE_BELOW_DB, _LOST) if self._seed > 1 else pcm
        starts_at = _since(began) + lead_s
        self._answered_after = starts_at + lasts_s - 0.2
        notes.said(speech, starts_at, starts_at + lasts_s)
        await self._phone.say(sent)
        await self._phone.wait_for_handover(speech.then_waits_s)

    async def converse(self, notes: Notes) -> None:
        # Every third seed talks over the greeting.
        is_impatient = self._seed % 3 == 0
        while found := await self._next_prompt():
            if is_impatient or notes.caller.will_interrupt(found[0]):
                await self._phone.wait_for_handover(_BREAKS_IN_AFTER_S)
            else:
                await self._wait_for_quiet()
                found = await self._next_prompt()
            is_impatient = False
            if not (found and (speech := notes.next_speech(found[0]))):
                return
            await self._say(speech, found[1], notes)


def _since(began: datetime) -> float:
    return (datetime.now(UTC) - began).total_seconds()


class AudioPlayer:
    mishears = False

    def __init__(
        self,
        daemon: LocalDaemon,
        snapshot: Snapshot,
        loop: asyncio.Runner,
        phones: sip.Phones,
        voices: list[Voice],
    ) -> None:
        self._daemon = daemon
        self._snapshot = snapshot
        self._loop = loop
        self._phones = phones
        self._voices = voices
        self._store = Store(daemon.state)
        self._numbers = itertools.cycle(range(70, 100))

    async def _place(self, notes: Notes, seed: int) -> Row | None:
        number = f"20255501{next(self._numbers)}"
        find = functools.partial(latest_call, self._store, number, datetime.now(UTC))
        phone = await self._phones.call(self._daemon.sip, number)
        try:
            voice = self._voices[(seed - 1) % len(self._voices)]
            await _PlayedCall(phone, find, voice, seed).converse(notes)
            if phone.handover and phone.is_up:
                await phone.follow_refer()
        finally:
            await phone.hang_up()
        call = await asyncio.to_thread(once_ended, find)
        if call and (call["outcome"] or "").endswith("_transfer") and not phone.handover:
            notes.trouble = "The record has a transfer, and no REFER arrived."
        return call

    def _settle(self, call_id: str) -> None:
        deadline = time.monotonic() + _SETTLES_S
        while (self._store.index.entry(call_id) or {}).get(
            "unread"
        ) and time.monotonic() < deadline:
            time.sleep(_POLL_S)

    def play(self, scenario: Scenario, caller: SimulatedCaller, seed: int) -> Evidence:
        write_whole(self._daemon.folder / CLOCK, scenario.now.isoformat().encode())
        world = Fixtures(self._store.engine, self._snapshot.script.schedule, scenario)
        notes = Notes(caller, _LONGEST_CALL_S)
        began = datetime.now(UTC)
        try:
            self._loop.run(self._place(notes, seed))
        except (OutOfBounds, sip.CallError) as error:
            notes.trouble = str(error)
        calls = [
            c for c in self._store.calls(1) if datetime.fromisoformat(c["started_at"]) >= began
        ]
        self._settle(call_id := calls[0]["id"] if calls else "")
        return notes.evidence(scenario, world, self._store, call_id)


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
            phones = contextlib.AsyncExitStack()
            daemon.module = "clinicline.tools.sim.fixed_clock_daemon"
            with daemon:
                try:
                    seated = loop.run(phones.enter_async_context(sip.phones_at(staff)))
                    yield AudioPlayer(daemon, snapshot, loop, seated, voices)
                finally:
                    loop.run(phones.aclose())

    return opened
