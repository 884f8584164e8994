"""A small file system that can really be filled."""

import contextlib
import subprocess

import pytest


class Disk:
    def __init__(self, path):
        self.path = path
        self._filler = path / "filler"

    def fill(self):
        with pytest.raises(OSError, match="No space"), self._filler.open("ab", buffering=0) as file:  # noqa: PT012
            while True:
                file.write(bytes(4096))

    def make_room(self):
        self._filler.unlink()


@contextlib.contextmanager
def small_disk(path, megabytes=16):
    path.mkdir(exist_ok=True)
    mount = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m,mode=700", "none", path]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("only root can mount a tmpfs")
    try:
        yield Disk(path)
    finally:
        subprocess.run(["umount", "--lazy", path], check=True)
