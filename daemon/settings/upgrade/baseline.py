"""A folder's baseline: the shipped files that its own began as, which show what a clinic edited.

`init` and `upgrade` record it in the folder. For an older folder, it is inferred.
"""

import functools
import io
import tomllib
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from clinicline.config import ConfigError
from clinicline.daemon.settings.upgrade.editions import Files, editions
from clinicline.daemon.settings.upgrade.merge import Place, by_id

BASELINE_FILE = ".shipped.zip"


def packed(baseline: Files) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name in sorted(baseline):
            # A bare ZipInfo has a fixed date, so the same files give the same bytes.
            archive.writestr(zipfile.ZipInfo(name), baseline[name], zipfile.ZIP_DEFLATED)
    return file.getvalue()


def read_baseline(path: Path) -> Files | None:
    try:
        with zipfile.ZipFile(path) as archive:
            return {name: archive.read(name) for name in archive.namelist()}
    except FileNotFoundError:
        return None
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}.") from None
    except (zipfile.BadZipFile, zlib.error):
        raise ConfigError(f"{path}: damaged. Restore it from a backup, or delete it.") from None


def _leaves(value: object, place: Place) -> Iterator[tuple[Place, str]]:
    table = value if isinstance(value, dict) else by_id(value)
    if table:
        for key, inner in table.items():
            yield from _leaves(inner, (*place, key))
    elif isinstance(value, list):
        yield from ((place, repr(item)) for item in value)
    else:
        yield place, repr(value)


@functools.lru_cache(maxsize=64)
def _facts(file: bytes) -> frozenset[tuple[Place, str]]:
    """Each value and list item, with its place."""
    try:
        return frozenset(_leaves(tomllib.loads(file.decode("utf-8-sig")), ()))
    except (ValueError, RecursionError):
        return frozenset()  # it is not carried until it is corrected


def _lines(file: bytes) -> set[bytes]:
    return set(file.splitlines())


def _nearest(own: bytes, candidates: list[bytes]) -> bytes:
    """The oldest wins a tie, so that an addition is not mistaken for a clinic's removal."""

    def distance(candidate: bytes) -> tuple[int, int]:
        in_values = len(_facts(own) ^ _facts(candidate)) if _facts(own) else 0
        return in_values, len(_lines(own) ^ _lines(candidate))

    return min(candidates, key=distance) if len(candidates) > 1 else candidates[0]


def _began_as(own: bytes, nearest: bytes, expected: bytes) -> bytes:
    """A file that a clinic has cut down is nearest to the shortest edition, whichever it had."""
    if _lines(own) == _lines(nearest) or (_facts(own) & _facts(nearest)) - _facts(expected):
        return nearest
    return expected


def inferred(own: Files, shipped: Files) -> Files:
    """File by file, because a clinic may have replaced some of them by hand."""
    known = (*editions(), shipped)
    nearest = {}
    for name, file in own.items():
        if candidates := list(dict.fromkeys(each[name] for each in known if name in each)):
            nearest[name] = _nearest(file, candidates)
    # The folder was given every file of this edition, so the clinic has deleted any that it lacks.
    baseline = dict(max(known, key=lambda each: len(nearest.items() & each.items())))
    for name, file in nearest.items():
        expected = baseline.get(name, shipped.get(name, file))
        baseline[name] = file if file == expected else _began_as(own[name], file, expected)
    return baseline
