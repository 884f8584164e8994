"""The demo clinic, kept up with sample calls in its console."""

import contextlib
import functools
import json
import signal
import tempfile
import threading
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

import numpy as np

from clinicline.config import SHIPPED
from clinicline.daemon.back_office.text_calls import TextCalls
from clinicline.daemon.call.recorder import AudioWriter
from clinicline.daemon.call.text_session import TextSession
from clinicline.daemon.gate.scenario import ScriptedLine
from clinicline.daemon.gate.simulated_caller import (
    AssistantPrompt,
    Habits,
    OwnAnswer,
    SimulatedCaller,
)
from clinicline.daemon.runtime.child import StartError
from clinicline.daemon.settings.secrets import make_recording_key
from clinicline.daemon.settings.snapshot import load_snapshot
from clinicline.daemon.store.accounts import Accounts
from clinicline.daemon.store.store import Store
from clinicline.dsp.audio import RATE, Pcm
from clinicline.models.tts import Voice
from clinicline.tools.admin.config_folder import write_config_folder
from clinicline.tools.sim.local_daemon import LocalDaemon
from clinicline.tools.sim.ports import free_port

_PAUSE_S = 0.5
_MAX_TURNS = 12


def _play_out(call: TextSession, sample: dict[str, Any], speak: Callable[[str], Pcm]) -> None:
    call.state.caller_id = sample["from"]
    caller = SimulatedCaller(
        lines=[ScriptedLine.model_validate(text) for text in sample["lines"]],
        habits=Habits([OwnAnswer(asking, [text]) for asking, text in sample["answers"].items()]),
    )
    reply = call.greet()
    for _ in range(_MAX_TURNS):
        if not (line := caller.reply(AssistantPrompt(reply["say"], reply["asking"]))):
            break
        call.wait(len(speak(reply["say"])) / RATE + _PAUSE_S)
        reply = call.hear(line.text, len(speak(line.text)) / RATE + _PAUSE_S)
    call.hang_up()


def _recording(call: TextSession, speak: Callable[[str], Pcm]) -> bytes:
    last = call.transcript[-1]
    tracks = np.zeros((round(last.at * RATE) + len(speak(last.text)), 2), np.int16)
    for line in call.transcript:
        start = round(line.at * RATE)
        pcm = speak(line.text)
        tracks[start : start + len(pcm), int(line.speaker == "agent")] = pcm[: len(tracks) - start]
    return tracks.tobytes()


def add_sample_calls(folder: Path, voice: Voice) -> None:
    """They are typed to the real assistant, and then voiced so that their evidence can play."""
    make_recording_key(folder)
    snapshot = load_snapshot(folder)
    speak = functools.cache(voice.speak)
    state = folder / "state"
    state.mkdir(mode=0o700, exist_ok=True)
    text_calls = TextCalls(snapshot)
    writer = AudioWriter(state, snapshot.settings.calls.recording_key)
    with contextlib.closing(Store(state)) as store, contextlib.closing(writer):
        for row in (SHIPPED / "demo" / "sample_calls.jsonl").read_text().splitlines():
            call = text_calls.call(store.engine, None)
            _play_out(call, json.loads(row), speak)
            writer.put(call.state.call_id, _recording(call, speak))
            writer.put(call.state.call_id, b"")
    text_calls.listener_pool.close()


@contextlib.contextmanager
def _printing_webhook(show: Callable[[str], None]) -> Iterator[str]:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["Content-Length"]))
            show(f"The stand-in for {self.path[1:]} received: {body.decode()}")
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def serve_demo(voice: Voice, show: Callable[[str], None]) -> None:
    """Until Ctrl-C or SIGTERM."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    show("Starting a fictional clinic with sample calls, on this machine only...")
    with (
        contextlib.suppress(KeyboardInterrupt),
        tempfile.TemporaryDirectory(prefix="clinicline-demo-") as name,
        _printing_webhook(show) as outside,
    ):
        folder = Path(name)
        write_config_folder(folder, demo=True)
        add_sample_calls(folder, voice)
        settings = {"calls.record": True, "triage.mode": "bridge"}
        settings |= {f"{to}.webhook_url": f"{outside}/{to}" for to in ("notices", "pharmacy")}
        with LocalDaemon(folder, f"127.0.0.1:{free_port()}", settings) as daemon:
            with contextlib.closing(Store(daemon.state)) as store:
                accounts = Accounts(store.engine)
                accounts.add("demo", "nurse", None)
                link = accounts.issue("demo", "link")
            show(f"\nLog in once at: http://{daemon.http}/login/{link}")
            show(f"Console: http://{daemon.http}/  Phone line: sip:clinic@{daemon.sip}")
            show("Its Phone page rings the assistant. Ctrl-C stops the demo, and deletes its data.")
            daemon.process.wait()
            raise StartError(f"The daemon has stopped:\n{daemon.log.read_text()}")
