"""Asterisk with a small clinic's own configuration, and the guide's added to it."""

import os
import subprocess
import time
from pathlib import Path
from typing import Self

from clinicline.config import ConfigError
from clinicline.daemon.runtime.child import StartError
from clinicline.dsp.audio import tone
from clinicline.tools.bench.pbx.guide import Connection, blocks

# The phones have a network of their own, or their calls would come from the box's address.
ADDRESS_FOR_PHONES = "127.0.0.1:5060"
PHONES = "127.0.0.1:5070"
CLINIC_NUMBER = "2025550100"
CALLERS = tuple(f"20255501{last:02}" for last in range(1, 100))
NURSES = ("101", "102")
ON_CALL = "103"
DESK = "104"
SERVICE = "105"
MANAGER = "106"
STAFF = (*NURSES, ON_CALL, DESK, SERVICE, MANAGER)
# Tones stand in for the clinic's recordings, so that a phone can tell which one it hears.
NOTICE_HZ = 1500
MUSIC_HZ = 600

_START_S = 60
_CLINIC = Path(__file__).with_name("clinic")
_FOLDERS = ("astetcdir", "astvarlibdir", "astdbdir", "astkeydir", "astdatadir", "astspooldir")


def _installed() -> Path:
    if "ASTERISK_ROOT" not in os.environ:
        raise ConfigError("Run this by make test-pbx or make bench-pbx, which provide Asterisk.")
    return Path(os.environ["ASTERISK_ROOT"])


def _phones() -> str:
    """What pjsip.conf has for each, from the templates in the clinic's file."""
    lines = [f"[{number}](caller)" for number in CALLERS]
    for number in STAFF:
        lines += [f"[{number}](staff)", f"aors={number}"]
        if number == MANAGER:
            lines.append("context=managers-phone")
        lines += [f"[{number}]", "type=aor", f"contact=sip:{number}@{PHONES}"]
    return "\n".join(lines)


class Asterisk:
    def __init__(self, folder: Path, connection: Connection) -> None:
        self.folder = folder
        self.log = folder / "asterisk.log"
        self._connection = connection
        self._root = _installed()
        self._process: subprocess.Popen[bytes]

    @property
    def _command(self) -> list[str | Path]:
        """Debian 11's own loader runs it with Debian 11's libraries, so it needs no chroot."""
        loader = next(self._root.glob("lib/*-linux-*/ld-2.*.so"))
        system = loader.parent.name
        libraries = [self._root / "lib" / system, self._root / "usr/lib" / system]
        libraries.append(self._root / "usr/lib")
        program = self._root / "usr/sbin/asterisk"
        config = self.folder / "asterisk.conf"
        return [loader, "--library-path", ":".join(map(str, libraries)), program, "-C", config]

    def _write_config(self) -> None:
        places = [f"{name} = {self.folder}" for name in (*_FOLDERS, "astrundir", "astlogdir")]
        places.append(f"astmoddir = {self._root}/usr/lib/asterisk/modules")
        files = {path.name: [path.read_text()] for path in _CLINIC.glob("*.conf")}
        files["asterisk.conf"] = ["[directories]", *places]
        files["pjsip.conf"].append(_phones())
        for name in ("pjsip.conf", "extensions.conf", "musiconhold.conf"):
            files[name] += blocks(name, self._connection)
        for name, parts in files.items():
            (self.folder / name).write_text("\n".join([*parts, ""]))

    def _write_sounds(self) -> None:
        shipped = self._root / "usr/share/asterisk"
        for name, hertz in (("sounds/clinicline/dial-911", NOTICE_HZ), ("moh/music", MUSIC_HZ)):
            path = self.folder / f"{name}.sln"
            path.parent.mkdir(parents=True)
            path.write_bytes(tone(3, {hertz: -15}).tobytes())
        (self.folder / "sounds/en").symlink_to(shipped / "sounds/en_US_f_Allison")
        (self.folder / "documentation").symlink_to(shipped / "documentation")

    def __enter__(self) -> Self:
        self._write_sounds()
        self._write_config()
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(
                [*self._command, "-fnvvvT"], stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        deadline = time.monotonic() + _START_S
        try:
            while "fully booted" not in self.ask("core waitfullybooted"):
                if self._process.poll() is not None or time.monotonic() > deadline:
                    raise StartError(f"Asterisk did not start:\n{self.log.read_text()[-3000:]}")
                time.sleep(0.2)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()

    def ask(self, command: str) -> str:
        """At its console."""
        return subprocess.run(
            [*self._command, "-rx", command], capture_output=True, text=True, timeout=_START_S
        ).stdout
