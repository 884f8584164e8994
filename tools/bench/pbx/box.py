"""The daemon behind Asterisk, set up with what `clinicline init` writes and what the guide adds."""

import contextlib
import re
from collections.abc import Mapping
from datetime import date, timedelta
from pathlib import Path
from typing import Any, get_args

import tomlkit

from clinicline.daemon.settings.hours import Day
from clinicline.daemon.settings.schema import FILE_NAME
from clinicline.daemon.store.queries import Row
from clinicline.daemon.store.store import Store
from clinicline.tools.admin.call_timeline import once_ended
from clinicline.tools.admin.config_folder import write_config_folder
from clinicline.tools.bench.pbx.guide import Connection, blocks
from clinicline.tools.sim.local_daemon import LocalDaemon

# The guide's hours, bent so that a run at any hour finds the clinic open, or closed.
DAY = {"clinic.hours": dict.fromkeys(get_args(Day), "0:00-24:00")}
NIGHT = {"clinic.holidays": [date.today() + timedelta(days) for days in range(-1, 3)]}  # noqa: DTZ011

_ROUTING = ("CLINICLINE_SIP__", "CLINICLINE_TRIAGE__", "CLINICLINE_DESK__")


def words_heard(call: Row) -> str:
    return " ".join(line["text"] for line in call["transcript"] if line["speaker"] == "caller")


class Box(LocalDaemon):
    def __init__(self, folder: Path, connection: Connection, engine: str = "") -> None:
        super().__init__(folder, staff="")
        self.environment = {
            name: value for name, value in self.environment.items() if not name.startswith(_ROUTING)
        }
        write_config_folder(folder, demo=False)
        document: Any = tomlkit.parse((folder / FILE_NAME).read_text())
        for block in blocks(FILE_NAME, connection):
            for section, keys in tomlkit.parse(block).unwrap().items():
                document[section].update(keys)
        if engine:
            document["sip"]["engine"] = engine
        self._as_guided = tomlkit.dumps(document)
        self.write_settings({})
        if password := re.search(r"password=(\S+)", "".join(blocks("pjsip.conf", connection))):
            (folder / "secrets").mkdir(mode=0o700, exist_ok=True)
            (folder / "secrets" / "sip.password").write_text(password[1])

    def write_settings(self, changes: Mapping[str, object]) -> None:
        """The guide's, with only these changes."""
        document: Any = tomlkit.parse(self._as_guided)
        for name, value in changes.items():
            section, key = name.split(".")
            document[section][key] = value
        (self.folder / FILE_NAME).write_text(tomlkit.dumps(document))

    def store(self) -> contextlib.closing[Store]:
        return contextlib.closing(Store(self.state))

    def latest_call(self, number: str) -> Row | None:
        with self.store() as store:
            ids = [call["id"] for call in store.calls(None) if call["caller"] == number]
            return store.call(ids[0]) if ids else None

    def ended_call(self, number: str) -> Row | None:
        # After a REFER with no outcome, the daemon keeps the leg for up to 35 s.
        return once_ended(lambda: self.latest_call(number), seconds=45)

    def acknowledge_alerts(self) -> None:
        """As a nurse would. Otherwise the daemon rings about them, in the midst of later calls."""
        with self.store() as store:
            for alert in store.alerts():
                store.acknowledge(alert["id"], "the nurse")
