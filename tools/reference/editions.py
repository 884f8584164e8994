"""Packs the old shipped files that `clinicline upgrade` recognises. Run it from a checkout."""

import io
import subprocess
import tarfile

from clinicline.daemon.settings.upgrade.editions import ARCHIVE

_RELEASED = "9ce7ba3"
_LAST_WITHOUT_BASELINE = "78f42b8"
_NOT_MERGED = ("callers", "clinicline", "rubric", "schedule")
_PATHS = (
    ":(glob)config/*.toml",
    "config/listeners",
    "config/scenarios",
    *(f":!config/{name}.toml" for name in _NOT_MERGED),
)


def _git(*arguments: str) -> bytes:
    return subprocess.run(("git", *arguments), capture_output=True, check=True, timeout=60).stdout


def main() -> None:
    span = f"{_RELEASED}..{_LAST_WITHOUT_BASELINE}"
    commits = [_RELEASED, *_git("rev-list", "--reverse", span, "--", *_PATHS).decode().split()]
    latest: dict[str, bytes] = {}
    with tarfile.open(ARCHIVE, "w:xz") as packed:
        for number, commit in enumerate(commits):
            with tarfile.open(fileobj=io.BytesIO(_git("archive", commit, *_PATHS))) as tree:
                for member in tree:
                    name = member.name.removeprefix("config/")
                    file = tree.extractfile(member)
                    if file and (data := file.read()) != latest.get(name):
                        latest[name] = data
                        entry = tarfile.TarInfo(f"{number}/{name}")
                        entry.size = len(data)
                        packed.addfile(entry, io.BytesIO(data))


if __name__ == "__main__":
    main()
