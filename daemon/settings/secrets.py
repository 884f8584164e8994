"""Settings kept one to a file, named like sip.password, so that clinicline.toml holds no secret."""

import os
import re
import secrets
from pathlib import Path

from clinicline.config import ConfigError
from clinicline.daemon.runtime.files import write_whole

FOLDER = "secrets"
RECORDING_KEY = "calls.recording_key"
# systemd puts this before the name of each file in a folder that it loads.
_LOADED_AS = "secret_"


def secret_files(folder: Path) -> dict[str, Path]:
    """The service is handed its secrets by systemd, and cannot read their folder itself."""
    home = Path(os.environ.get("CREDENTIALS_DIRECTORY") or folder / FOLDER)
    try:
        files = [path for path in home.iterdir() if not re.search(r"^\.|~$", path.name)]
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise ConfigError(f"{home}: {error.strerror}. Run this as root.") from None
    found = {path.name.lower().removeprefix(_LOADED_AS): path for path in files}
    for name, path in found.items():
        if not re.fullmatch(r"(?:routes\.\w+|[a-z]+)\.[a-z_]+", name):
            raise ConfigError(f"{path}: name a secret after its key, like sip.password.")
    return found


def make_recording_key(folder: Path) -> None:
    """Unless there is one: without it, nothing that was recorded can be played."""
    path = folder / FOLDER / RECORDING_KEY
    try:
        path.parent.mkdir(mode=0o700, exist_ok=True)
        if not path.exists():
            write_whole(path, secrets.token_urlsafe(32).encode())
            path.chmod(0o600)
    except OSError as error:
        raise ConfigError(
            f"{path}: {error.strerror}. Recording needs a key: put 32 random characters there."
        ) from None
