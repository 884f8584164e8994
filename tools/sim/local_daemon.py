"""A real daemon on loopback, for the demo, the benchmarks and the tests."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from clinicline.daemon.runtime import control_socket
from clinicline.daemon.runtime.child import StartError
from clinicline.daemon.settings.assistant import FlowSettings
from clinicline.daemon.settings.schema import FILE_NAME
from clinicline.tools.admin.config_folder import write_config_folder
from clinicline.tools.sim.ports import free_port, rtp_ports

NO_FLOWS = {f"flows.{name}": False for name in FlowSettings.model_fields}
_START_S = 240
_WITHHELD = ("CLINICLINE_", "CREDENTIALS_DIRECTORY", "NOTIFY_SOCKET")
_INHERITED = ("CLINICLINE_MODELS__", "CLINICLINE_ASR__", "CLINICLINE_TTS__")


class LocalDaemon:
    """Runs the demo clinic in `folder`, with staff at `staff` (host:port), on free ports.

    Of the caller's CLINICLINE_ variables only the models' apply, so it never rings a real phone.
    """

    def __init__(self, folder: Path, staff: str, settings: Mapping[str, object] = {}) -> None:
        self.module = "clinicline.tools.cli"
        self.folder = folder
        self.state = folder / "state"
        self.log = folder / "daemon.log"
        self.sip = f"127.0.0.1:{free_port()}"
        self.http = f"127.0.0.1:{free_port()}"
        chosen = {
            "sip.listen": self.sip,
            "http.listen": self.http,
            "triage.emergency_targets": [f"sip:nurse@{staff}", f"sip:oncall@{staff}"],
            "triage.nurse_target": f"sip:triage@{staff}",
            "desk.staff_target": f"sip:desk@{staff}",
            # It runs on the real clock, and must place its calls on a holiday too.
            **settings,
        }
        self.environment = {
            name: value
            for name, value in os.environ.items()
            if name.upper().startswith(_INHERITED) or not name.upper().startswith(_WITHHELD)
        } | {
            f"CLINICLINE_{key.replace('.', '__').upper()}": (
                value if isinstance(value, str) else json.dumps(value)
            )
            for key, value in chosen.items()
        }
        self.process: subprocess.Popen[bytes]
        self._claims = contextlib.ExitStack()

    def launch(self, *, own_session: bool = False) -> None:
        if not (self.folder / FILE_NAME).exists():
            write_config_folder(self.folder, demo=True)
        command = [sys.executable, "-P", "-m", self.module, "run"]
        own_ports = {"CLINICLINE_SIP__RTP_PORTS": self._claims.enter_context(rtp_ports())}
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [*command, "--config", str(self.folder)],
                env=own_ports | self.environment,
                stdout=log,
                stderr=log,
                start_new_session=own_session,
            )

    def __enter__(self) -> Self:
        self.launch()
        deadline = time.monotonic() + _START_S
        try:
            while not (self.status() or {}).get("ready"):
                if self.process.poll() is not None or time.monotonic() > deadline:
                    raise StartError(f"The daemon did not start:\n{self.log.read_text()}")
                time.sleep(0.1)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        # The first drains, and the second cuts off whatever is left.
        for wait_s in (0.5, 15):
            self.process.send_signal(signal.SIGINT)
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(wait_s)
        self.process.kill()
        self.process.wait()
        self._claims.close()

    def status(self) -> Any:
        return control_socket.ask(self.state, "status")

    def memory_mb(self) -> float:
        """The processes' proportional set size now, in which a shared page counts once."""
        status = self.status()
        pids = [status["pid"], *(worker["pid"] for worker in status["workers"])]
        reports = "".join(Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in pids)
        return sum(map(int, re.findall(r"(?m)^Pss:\s+(\d+)", reports))) * 1024 / 1e6

    def emergencies(self) -> float:
        text = control_socket.ask(self.state, "metrics")
        return sum(map(float, re.findall(r"emergencies_total{.*} (\S+)", text)))

    def stage_ms(self) -> dict[str, int]:
        """The mean time of each stage and job so far."""
        text = control_socket.ask(self.state, "metrics")
        sums, counts = (
            dict(re.findall(rf'_seconds_{part}{{\w+="(\w+)"}} (\S+)', text))
            for part in ("sum", "count")
        )
        return {n: round(1000 * float(sums[n]) / float(c)) for n, c in counts.items() if float(c)}
