"""Sets the running copy of Clinicline up as this machine's systemd service."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from clinicline.config import ConfigError
from clinicline.daemon.runtime.files import write_whole
from clinicline.daemon.settings.schema import FILE_NAME, load_settings
from clinicline.daemon.settings.secrets import FOLDER as SECRETS
from clinicline.daemon.settings.secrets import make_recording_key
from clinicline.daemon.settings.sip import SipSettings
from clinicline.daemon.telephony.engines import load_engine
from clinicline.daemon.telephony.leg import EngineError
from clinicline.systemd import UNITS
from clinicline.tools.admin.config_folder import write_config_folder

CONFIG = Path("/etc/clinicline")
_USER = "clinicline"
_STATE = Path("/var/lib/clinicline")
_MODELS = Path("/opt/clinicline/models")
_COMMAND = Path("/usr/local/bin/clinicline")
_UNIT_FOLDER = Path("/etc/systemd/system")
_HIDDEN = ("/home", "/root", "/tmp", "/var/tmp", "/run/user")
_LONGEST_S = 900


class InstallError(Exception):
    """The message says what to do."""


def _run(*command: str) -> None:
    try:
        subprocess.run(command, check=True, timeout=_LONGEST_S)
    except (OSError, subprocess.SubprocessError) as error:
        raise InstallError(f"{error} See: journalctl -u clinicline") from None


def check_machine() -> None:
    if os.geteuid():
        raise InstallError("Run this as root.")
    if any(Path(p).is_relative_to(top) for top in _HIDDEN for p in (sys.prefix, __file__)):
        raise InstallError(
            f"The service cannot see {sys.prefix}. Run systemd/install.sh, which installs in /opt."
        )


def check_engine(sip: SipSettings) -> None:
    """Checks that the SIP engine loads, before this release replaces one that works."""
    try:
        load_engine(sip, _STATE)
    except EngineError as error:
        here = Path(sys.executable).parent
        raise InstallError(
            f"{error}\nThe service is unchanged. Use {here}/pip, then: {here}/clinicline install"
        ) from None


def filled(text: str, answers: Mapping[str, object]) -> str:
    """Returns clinicline.toml with each `section.key` set, in the place that explains it."""
    for name, value in answers.items():
        section, _, key = name.partition(".")
        place = re.compile(rf"(?ms)(^\[{section}\]$.*?)^(?:# )?{key} = [^\n]*")
        line = f"{key} = {json.dumps(value)}".replace("\\", "\\\\")
        text = place.sub(rf"\g<1>{line}", text, count=1)
    return text


def write_config(answers: Mapping[str, object]) -> None:
    """Writes the config folder on a first install. A later one finds it there."""
    if (CONFIG / FILE_NAME).exists():
        if answers:
            raise InstallError(f"{CONFIG / FILE_NAME} exists. Edit it, and leave out the options.")
        return
    with tempfile.TemporaryDirectory(dir=CONFIG.parent) as scratch:
        draft = Path(scratch)
        write_config_folder(draft, demo=False)
        places = {"state.dir": str(_STATE), "models.dir": str(_MODELS)}
        text = filled((draft / FILE_NAME).read_text(), {**places, **answers})
        (draft / FILE_NAME).write_text(text)
        try:
            load_settings(draft)
        except ConfigError as error:
            raise InstallError(str(error).replace(f"{draft / FILE_NAME}: ", "")) from None
        shutil.copytree(draft, CONFIG, dirs_exist_ok=True)


def prepare_account() -> None:
    """The service reads its settings, writes its state, and is handed its secrets by systemd."""
    if subprocess.run(("id", _USER), capture_output=True, timeout=60).returncode:
        _run(
            "useradd",
            "--system",
            "--user-group",
            "--home-dir",
            str(_STATE),
            "--no-create-home",
            "--shell",
            "/usr/sbin/nologin",
            _USER,
        )
    _STATE.mkdir(mode=0o700, exist_ok=True)
    shutil.chown(_STATE, _USER, _USER)
    make_recording_key(CONFIG)
    for path in (CONFIG, *CONFIG.rglob("*")):
        if not path.is_relative_to(CONFIG / SECRETS) and not path.is_symlink():
            shutil.chown(path, "root", _USER)
            path.chmod(0o2750 if path.is_dir() else 0o640)


def copy_models(bundled: Path, folder: Path) -> None:
    """Copies each missing model atomically. One that is there may be in use, so it stays."""
    folder.mkdir(parents=True, exist_ok=True)
    for model in bundled.iterdir():
        if model.is_dir() and not (folder / model.name).exists():
            partial = folder / f".{model.name}"
            shutil.copytree(model, partial, dirs_exist_ok=True, copy_function=shutil.copyfile)
            partial.rename(folder / model.name)
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)


def install_units() -> None:
    script = (
        f'#!/bin/sh\nexport CLINICLINE_CONFIG="${{CLINICLINE_CONFIG:-{CONFIG}}}"\n'
        f'exec {shlex.quote(str(Path(sys.executable).with_name("clinicline")))} "$@"\n'
    )
    write_whole(_COMMAND, script.encode())
    _COMMAND.chmod(0o755)
    for unit in UNITS:
        write_whole(_UNIT_FOLDER / unit.name, unit.read_bytes())
    _run("systemctl", "daemon-reload")


def start() -> None:
    """Starts or restarts the service. An older release finishes its calls first."""
    _run("systemctl", "enable", "--quiet", "clinicline")
    _run("systemctl", "restart", "clinicline")
