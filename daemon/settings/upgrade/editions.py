"""The shipped files as they were from version 0.1.0 until config folders recorded a baseline.

`editions.tar.xz` has a numbered folder for each commit, with the files that it changed. It never
needs another edition. `python -m clinicline.tools.reference.editions` made it.
"""

import functools
import tarfile
from collections.abc import Mapping
from pathlib import Path

ARCHIVE = Path(__file__).with_name("editions.tar.xz")

Files = Mapping[str, bytes]  # by path within a config folder


@functools.cache
def editions() -> tuple[Files, ...]:
    """Oldest first, so the first is the release."""
    changes: dict[int, dict[str, bytes]] = {}
    with tarfile.open(ARCHIVE) as archive:
        for member in archive:
            folder, _, name = member.name.partition("/")
            if file := archive.extractfile(member):
                changes.setdefault(int(folder), {})[name] = file.read()
    found = []
    files: dict[str, bytes] = {}
    for number in sorted(changes):
        files = files | changes[number]
        found.append(files)
    return tuple(found)
