"""The line process: holds the calls, and supervises the speech workers and the office process.

Everything runs on one asyncio loop. `_tick_until_drained` moves every call on once for each frame
of audio, and at once when something that a reply waits for has come. Nothing there may block.
"""

import asyncio
import gc
import logging
import os
import signal
import socket
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

from prometheus_client import generate_latest

from clinicline.daemon.alerts.ledger_manager import LedgerManager
from clinicline.daemon.alerts.pager import Pager
from clinicline.daemon.app.browser_phones import BrowserPhones
from clinicline.daemon.app.drills import Drills
from clinicline.daemon.app.metrics import start_series
from clinicline.daemon.app.office_client import OfficeClient
from clinicline.daemon.app.systemd import SystemdNotifier
from clinicline.daemon.call.admission import Refusal
from clinicline.daemon.call.context import AssistantServices, CallContext
from clinicline.daemon.call.recorder import AudioWriter
from clinicline.daemon.call.switchboard import Switchboard
from clinicline.daemon.care.dialler import CareDialler
from clinicline.daemon.dialogue.jobs import Job
from clinicline.daemon.dialogue.nlu.understanding import Understanding
from clinicline.daemon.metrics import line_metrics
from clinicline.daemon.outbound.dialler import OutboundDialler
from clinicline.daemon.outbound.ivr_scoring import embed_script
from clinicline.daemon.outbound.recognizer import recognizer_setup
from clinicline.daemon.records.spool import SpoolWriter
from clinicline.daemon.records.types import Record
from clinicline.daemon.runtime import control_socket
from clinicline.daemon.runtime.child import StartError, ask_once
from clinicline.daemon.runtime.tasks import Tasks
from clinicline.daemon.settings.snapshot import Snapshot
from clinicline.daemon.settings.types import check_can_listen, check_certificate
from clinicline.daemon.speech.asr_pool import AsrPool, render_phrases
from clinicline.daemon.speech.tts_pool import TtsPool
from clinicline.daemon.speech.vad import VoiceDetector
from clinicline.daemon.telephony.engines import load_engine
from clinicline.daemon.telephony.leg import Leg
from clinicline.daemon.triage.classifier import Classifier
from clinicline.dsp.audio import FRAME_S
from clinicline.models.embedding import Embedder
from clinicline.models.library import ModelError

log = logging.getLogger(__name__)
T = TypeVar("T")


@dataclass
class _Reloads:
    """Its fields are the `reload` object of the status."""

    asked: int = 0
    done: int = 0
    error: str = ""  # of the latest one
    needs_restart: list[str] = field(default_factory=list)


class LineProcess:
    def __init__(self, folder: Path, snapshot: Snapshot) -> None:
        start_series()
        self._folder = folder
        settings = snapshot.settings
        self._settings = settings
        self._started_at = datetime.now(UTC)
        self._version = version("clinicline")
        self._systemd = SystemdNotifier()
        self._tasks = Tasks()
        self._wake = asyncio.Event()
        self._engine = load_engine(settings.sip, settings.state.dir)
        self._embedder = Embedder(settings.library.embedder())
        vocabulary = snapshot.rulebook.source.hearing.vocabulary
        self._asr_pool = AsrPool(
            settings, vocabulary, lambda: self._switchboard.sessions, self._wake.set
        )
        self._spool = SpoolWriter(settings.state.dir)
        self._switchboard: Switchboard = Switchboard(
            CallContext(
                snapshot, {}, None, self._engine, self._record, lambda: self._asr_pool.can_hear
            ),
            self._engine.most_legs,
        )
        self._drills = Drills(self._switchboard, settings.state.dir, self._tasks)
        self._reloading = asyncio.Lock()
        self._reloads = _Reloads()
        self._office = OfficeClient(
            snapshot, self._started_at, self._switchboard.on_listener_events
        )
        self._alerts = LedgerManager(
            lambda: self._snapshot.settings, self._office.reconcile, self._tasks
        )
        self._pager = Pager(self._alerts.ledger, self._switchboard, self._engine)
        self._outbound = OutboundDialler(
            self._switchboard, self._engine.most_legs, self._office.ask, self._tasks
        )
        self._care_dialler = CareDialler(self._switchboard, self._office.ask)
        self._browsers = BrowserPhones(self._switchboard, settings)
        self._tts_pool = TtsPool(settings)
        self._audio_writer: AudioWriter | None = None
        if settings.calls.record:
            self._audio_writer = AudioWriter(settings.state.dir, settings.calls.recording_key)
        self._listening = False
        self._stop_now = False
        self._engine_died = False

    @property
    def _snapshot(self) -> Snapshot:
        return self._switchboard.context.snapshot

    def _record(self, record: Record) -> None:
        self._spool.put(record)
        self._alerts.put(record)

    async def _forget(self, call_ids: list[str]) -> None:
        self._spool.forget(call_ids)
        await self._alerts.forget(call_ids)

    def _on_call(self, leg: Leg) -> None:
        if self._pager.is_own_call(leg):
            self._switchboard.refuse(leg, Refusal.LOOP)
        else:
            self._switchboard.on_call(leg, time.monotonic())

    async def _adopt(self, snapshot: Snapshot) -> None:
        """Uses the snapshot for new calls. Those in progress keep the one they began with."""
        recognizer_setup(snapshot.settings)  # raises if outbound.model has not been fetched
        audio = await render_phrases(self._settings, snapshot.spoken_texts, snapshot.greeting_texts)
        classifier = await asyncio.to_thread(Classifier, snapshot.own_examples)
        language = Understanding(snapshot.script, self._embedder, snapshot.rulebook)
        if snapshot.settings.flows.converses:
            await asyncio.to_thread(language.warm_up)
        if snapshot.settings.outbound.prefixes:
            await asyncio.to_thread(embed_script, snapshot.outbound, self._embedder)
        if snapshot is not self._snapshot:
            self._office.use(snapshot)
        self._switchboard.context = replace(
            self._switchboard.context,
            snapshot=snapshot,
            audio=audio,
            engine=self._pager,
            classifier=classifier,
            services=AssistantServices(language, self._ask_office, self._tts_pool.speak),
            audio_writer=self._audio_writer,
        )
        if snapshot.edits_wait:
            log.warning("Callers hear version %s. Edits wait for the gate.", snapshot.version)
        if warning := snapshot.review_warning:
            log.warning("%s. See: clinicline triage review --help", warning.capitalize())

    def _ask_for_reload(self) -> int:
        """Returns the reload's number. At most one waits behind the one that is running."""
        reloads = self._reloads
        if reloads.asked - reloads.done < 2:
            reloads.asked += 1
            self._tasks.start(self._reload())
        return reloads.asked

    async def _reload(self) -> None:
        async with self._reloading:
            problem = "it could not be applied"
            try:
                request = self._folder, self._settings
                fresh, waiting = await ask_once("clinicline.daemon.app.config_loader", request)
                await self._adopt(fresh)
            except (StartError, ModelError) as error:
                problem = str(error)
                log.error("The running rules stay, because the new files were refused:\n%s", error)
            else:
                problem = ""
                self._reloads.needs_restart = waiting
                log.info("New calls use the new routes, and the rules and phrases %s", fresh.digest)
            finally:
                self._reloads.error = problem
                self._reloads.done += 1

    def _start_drill(self, route: str) -> str:
        if not self._listening:
            return "the line is still starting"
        return self._drills.start(route, time.monotonic())

    async def run(self) -> bool:
        """Returns after a signal has drained it. False if the engine died or records are lost."""
        tasks = self._tasks
        starting = asyncio.create_task(self._start(tasks))
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, self._on_signal, number, starting)
        asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, self._ask_for_reload)
        handlers: control_socket.Handlers = {
            "status": self._status,
            "metrics": self._metrics,
            "browser": self._browsers.offer,
            "drill": self._start_drill,
            "reload": self._ask_for_reload,
            "forget": self._forget,
        }
        try:
            async with control_socket.serving(self._settings.state.dir, handlers):
                await asyncio.wait([starting])
                if not starting.cancelled():
                    starting.result()
                    await self._tick_until_drained()
        finally:
            starting.cancel()
            self._switchboard.abandon(time.monotonic())
            self._outbound.abandon(time.monotonic())
            self._pager.hang_up(time.monotonic())
            await self._browsers.close()
            await self._engine.close()
            await self._alerts.close()
            lost = self._spool.close()
            if self._audio_writer:
                self._audio_writer.close()
            await tasks.close()
        return not (self._engine_died or lost)

    async def _start(self, tasks: Tasks) -> None:
        tasks.start(self._alerts.run())
        supervisors = [
            *(worker.supervisor for worker in self._asr_pool.workers),
            self._tts_pool.supervisor,
        ]
        for supervisor in (*supervisors, self._office.supervisor):
            tasks.start(supervisor.run())
        async with self._reloading:
            await self._adopt(self._snapshot)
        VoiceDetector()  # loads the model
        for supervisor in supervisors:
            await supervisor.started()
        try:
            await self._office.supervisor.started()
        except StartError as error:
            log.error("%s Calls are answered without it, and records wait in the spool.", error)
        # A full collection over everything imported would stall every call's audio.
        gc.freeze()
        await self._engine.start(self._on_call, self._on_engine_death)
        self._listening = True
        for target in self._snapshot.public_emergency_targets:
            log.warning("%s may be shown the clinic's address, not the caller's.", target)
        if (capacity := self._switchboard.capacity) < self._settings.calls.capacity:
            log.warning("This PJSIP build has room for only %d callers and their nurses.", capacity)
        self._systemd.tell("READY=1")
        log.info("Answering SIP on %s", self._settings.sip.listen)

    async def _tick_until_drained(self) -> None:
        switchboard = self._switchboard
        loop = asyncio.get_running_loop()
        while not self._stop_now and (
            switchboard.sessions or self._outbound.calls or not switchboard.draining
        ):
            now = time.monotonic()
            self._drills.tick(now)
            switchboard.tick(now)
            self._asr_pool.dispatch(now)
            self._pager.tick(now)
            self._outbound.tick(now)
            self._care_dialler.tick(now)
            self._office.tick(now)
            self._tts_pool.tick(now)
            calls = switchboard.active
            draining = switchboard.draining
            self._systemd.tick(
                now, can_hear=self._asr_pool.can_hear, calls=calls, draining=draining
            )
            self._wake.clear()
            next_frame = loop.call_later(FRAME_S - time.monotonic() % FRAME_S, self._wake.set)
            await self._wake.wait()
            next_frame.cancel()

    def _ask_office(
        self, job: Job[T], on_sentence: Callable[[str], None] | None = None
    ) -> Future[T]:
        answer = self._office.ask(job, on_sentence)
        answer.add_done_callback(lambda _: self._wake.set())
        return answer

    def _on_signal(self, number: int, starting: asyncio.Task[None]) -> None:
        starting.cancel()
        if self._switchboard.draining:
            if number == signal.SIGINT:
                self._stop_now = True
            return
        log.info("Draining %d calls. Ctrl-C now cuts them off.", self._switchboard.active)
        self._switchboard.drain(time.monotonic())
        self._engine.withdraw()
        self._systemd.tell("STOPPING=1")

    def _on_engine_death(self) -> None:
        log.critical("The SIP engine has died.")
        self._stop_now = True
        self._engine_died = True

    def _status(self) -> dict[str, Any]:
        obstacles = {
            "starting": not self._listening,
            "draining": self._switchboard.draining,
            "no speech worker is ready": not self._asr_pool.can_hear,
            "not registered": self._engine.registered is False,
        }
        troubles = {
            "the office is down": not self._office.supervisor.ready,
            "the spool cannot be written": self._spool.failing,
            "the reserve for alerts cannot be written": self._alerts.cannot_reserve,
            "the last reload was refused": bool(self._reloads.error),
            "some settings wait for a restart": bool(self._reloads.needs_restart),
            f"the {' and '.join(self._drills.failed)} drill failed": bool(self._drills.failed),
            self._snapshot.review_warning: bool(self._snapshot.review_warning),
            self._office.problem: bool(self._office.problem),
            "the live voice is down": not self._tts_pool.supervisor.ready,
        }
        workers = [w.supervisor.status() | {"lane": w.lane.value} for w in self._asr_pool.workers]
        workers += self._outbound.workers
        return {
            "ready": not any(obstacles.values()),
            "problems": [problem for problem, holds in (obstacles | troubles).items() if holds],
            "pid": os.getpid(),
            "version": self._version,
            "started_at": self._started_at.isoformat(timespec="seconds"),
            "config_digest": self._snapshot.digest,
            "config_version": self._snapshot.version,
            "edits_wait": self._snapshot.edits_wait,
            "sip": {"listen": self._settings.sip.listen, "registered": self._engine.registered},
            "calls": {
                "active": self._switchboard.active,
                "with_staff": self._switchboard.with_staff,
                "capacity": self._switchboard.capacity,
                "refused": list(self._switchboard.refusals),
            },
            "outbound": {"active": len(self._outbound.calls), "capacity": self._outbound.capacity},
            "reload": asdict(self._reloads),
            "drills": self._drills.status(),
            "workers": [
                *workers,
                self._tts_pool.supervisor.status(),
                self._office.supervisor.status(),
            ],
        }

    def _metrics(self) -> str:
        status = self._status()
        now = time.monotonic()
        line_metrics.REVIEWED.set(not self._snapshot.review_warning)
        line_metrics.REGISTERED.set(self._engine.registered is not False)
        line_metrics.VERSION.set(self._snapshot.version or 0)
        line_metrics.RELOAD_OK.set(not self._reloads.error)
        line_metrics.TASKS.set(len(asyncio.all_tasks()))
        line_metrics.READY.set(status["ready"])
        line_metrics.ACTIVE.set(status["calls"]["active"])
        line_metrics.WITH_STAFF.set(status["calls"]["with_staff"])
        line_metrics.OUTBOUND_ACTIVE.set(status["outbound"]["active"])
        line_metrics.CAPACITY.set(status["calls"]["capacity"])
        line_metrics.SPOOL_WAITING.set(self._spool.waiting)
        lags = (session.stream.backlog.unheard_s(now) for session in self._switchboard.sessions)
        line_metrics.ASR_LAG.set(max(lags, default=0))
        ready = Counter(worker["kind"] for worker in status["workers"] if worker["ready"])
        for kind in ("asr", "tts", "office"):
            line_metrics.WORKERS.labels(kind).set(ready[kind])
        return generate_latest(line_metrics.REGISTRY).decode()


async def serve(folder: Path, snapshot: Snapshot) -> bool:
    settings = snapshot.settings
    os.umask(0o077)
    with control_socket.sole_use_of(settings.state.dir):
        check_can_listen("sip.listen", settings.sip.listen, settings.sip.socket_kind)
        check_can_listen("http.listen", settings.http.listen, socket.SOCK_STREAM)
        if certificate := settings.http.tls_certificate:
            check_certificate("http.tls_certificate", certificate)
        return await LineProcess(folder, snapshot).run()
