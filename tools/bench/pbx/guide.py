"""The configuration that docs/pbx/asterisk.md gives, read from the page so that it cannot drift."""

import re
from enum import StrEnum
from pathlib import Path

from clinicline.config import ConfigError

PAGE = Path(__file__).resolve().parents[3] / "docs" / "pbx" / "asterisk.md"
_BLOCK = re.compile(r"^```\w+\n[;#] (.+?)\n(.*?)^```", re.MULTILINE | re.DOTALL)


class Connection(StrEnum):
    TRUNK = "a trunk"
    EXTENSION = "an extension"


def blocks(file_name: str, connection: Connection) -> list[str]:
    """A block's first line names its file, and the connection if it is for only one."""
    titles = (file_name, f"{file_name}, as {connection}")
    found = [text for title, text in _BLOCK.findall(PAGE.read_text()) if title in titles]
    if not found:
        raise ConfigError(f"{PAGE} has no block for {file_name}, as {connection}.")
    return found
