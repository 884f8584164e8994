"""Promotes a tested config folder to the live version, and rolls back to an earlier one.

It runs no scenarios itself: it decides from the stored results of earlier runs.
"""

import difflib
import time
from collections.abc import Collection, Iterator
from importlib.metadata import version as software_version
from pathlib import Path

from clinicline.daemon.gate.results import EVERY_PHRASE, GateRun, GateRuns, ScenarioResult
from clinicline.daemon.gate.runner import Candidate
from clinicline.daemon.runtime import control_socket
from clinicline.daemon.settings.upgrade.baseline import BASELINE_FILE
from clinicline.daemon.settings.versions.content import GatedContent, read_files
from clinicline.daemon.settings.versions.history import HistoryEntry, Versions
from clinicline.daemon.settings.versions.storage import GateError, GateStorage

_LOADS_IN_S = 600


class Refused(Exception):
    """The live version stays. The message says why."""


def _unresolved_critical_failures(runs: list[GateRun], scenarios: dict[str, str]) -> Iterator[str]:
    """Another seed, or a text run, does not make up for a critical failure."""
    seen = set()
    for run in runs:
        for result in run.scenarios:
            if scenarios.get(result.file) != result.digest:
                continue
            for attempt in result.attempts:
                key = run.mode, run.caller, result.name, attempt.seed
                critical = [f for f in attempt.failures if f.severity == "critical"]
                # In audio a misheard name can change the outcome, and the content is not at fault.
                critical = [f for f in critical if run.mode == "text" or f.code[0] != "T"]
                if critical and key not in seen:
                    yield f"{result.name}, {run.mode}, seed {attempt.seed}: {critical[0]}"
                seen.add(key)


def passing_run(candidate: Candidate) -> GateRun:
    settings = candidate.settings
    same = candidate.content.digest, candidate.rubric.digest, software_version("clinicline")
    stored = GateRuns(settings.state.dir).latest_first()
    runs = [run for run in stored if (run.content, run.rubric, run.software) == same]
    scenarios = {name: scenario.digest for name, scenario in candidate.scenarios.items()}
    whole = (
        run
        for run in runs
        if run.is_whole
        and run.mode == "text"
        and {p.file: p.digest for p in run.scenarios if p.name != EVERY_PHRASE} == scenarios
    )
    if not (run := next(whole, None)):
        raise Refused(
            "No whole run has tested exactly this content with these scenarios. "
            "Run: clinicline gate run"
        )
    if not run.passed:
        failed = ", ".join(result.name for result in run.scenarios if not result.passed)
        raise Refused(f"Run {run.id} of this content failed: {failed}.")
    if criticals := list(_unresolved_critical_failures(runs, scenarios)):
        raise Refused("\n  ".join(["This content has had a critical failure:", *criticals]))
    return run


def _worse(now: ScenarioResult, live: ScenarioResult) -> Iterator[str]:
    for code, count in sorted(now.misses.items()):
        if (now.name, code) == (EVERY_PHRASE, "S03") and not now.is_critical:
            continue  # only a note on the clinic's own pages
        if count > (before := live.misses[code]):
            yield f"{now.name}: {code} fails {count} of {len(now.attempts)}, against {before}"


def regressions(run: GateRun, live: GateRun, retired: Collection[str]) -> Iterator[str]:
    now = {result.name: result for result in run.scenarios}
    files = {result.file for result in run.scenarios}
    for before in live.scenarios:
        if before.skipped or before.file in retired:
            continue
        if before.name in now:
            yield from _worse(now[before.name], before)
        elif before.file not in files:
            files.add(before.file)
            yield f"{before.file}: it is gone. If that is meant, add --retire {before.file}"


def live_run(versions: Versions) -> GateRun | None:
    if not versions.live:
        return None
    run_id = versions.promotions[versions.live].run
    if run := GateRuns(versions.storage.state).get(run_id):
        return run
    raise GateError(f"Run {run_id}, of the live version, is missing. Restore it from a backup.")


def changed_tests(candidate: Candidate, live: GateRun) -> Iterator[str]:
    """A test that has been weakened passes too, so a person must see that."""
    if candidate.rubric.digest != live.rubric:
        yield "the rubric has changed"
    snapshot = candidate.snapshot()
    by_file = {result.file: result for result in live.scenarios if result.name != EVERY_PHRASE}
    for file, before in by_file.items():
        if not (scenario := candidate.scenarios.get(file)):
            yield f"{file} is gone"
        elif scenario.digest != before.digest:
            yield f"{file} has changed"
        elif scenario.lacks(snapshot) and not before.skipped:
            yield f"{file} is now skipped"


def _is_loaded(state: Path, number: int) -> bool:
    """False if no daemon is running. Raises Refused if one is, and it is not on that version."""
    if (asked := control_socket.ask(state, "reload")) is None:
        if control_socket.is_in_use(state):
            raise Refused("The daemon is running, and does not answer.")
        return False
    deadline = time.monotonic() + _LOADS_IN_S
    while not (
        (status := control_socket.ask(state, "status")) and status["reload"]["done"] >= asked
    ):
        if not (status or control_socket.is_in_use(state)):
            return False
        if time.monotonic() > deadline:
            raise Refused(f"The daemon has not loaded it after {_LOADS_IN_S} s.")
        time.sleep(0.2)
    if error := status["reload"]["error"]:
        raise Refused(f"The daemon refused it:\n{error}")
    if status.get("config_version") != number:
        raise Refused("The daemon reloaded, and is not on that version. Restart it.")
    return True


def _put_live(versions: Versions, number: int, was: int | None) -> bool:
    state = versions.storage.state
    try:
        return _is_loaded(state, number)
    except Refused as refusal:
        versions.record(
            HistoryEntry(action="undo", version=was, by="clinicline", note=str(refusal))
        )
        raise


def promote(
    candidate: Candidate, by: str, note: str = "", retired: Collection[str] = ()
) -> tuple[int, bool]:
    """Returns the new version's number, and whether a running daemon has confirmed it."""
    state = candidate.settings.state.dir
    with GateStorage(state).locked():
        versions = Versions(state)
        run = passing_run(candidate)
        was = versions.live
        entry = HistoryEntry(action="promote", version=None, by=by, note=note, run=run.id)
        if live := live_run(versions):
            entry.retired = [*retired]
            entry.tests_changed = [*changed_tests(candidate, live)]
            if worse := list(regressions(run, live, retired)):
                raise Refused("\n  ".join([f"It is worse than version {was}:", *worse]))
        baseline = read_files(candidate.folder, BASELINE_FILE).get(BASELINE_FILE)
        number = versions.add(candidate.content, entry, baseline)
        return number, _put_live(versions, number, was)


def roll_back(
    state: Path, by: str, note: str = "", to: int | None = None, only_from: int | None = None
) -> tuple[int, bool]:
    with GateStorage(state).locked():
        versions = Versions(state)
        if not (was := versions.live):
            raise Refused("Nothing has been promoted.")
        if only_from not in (None, was):
            raise Refused(f"Version {only_from} is no longer live.")
        if not (number := to or versions.before(was)):
            raise Refused(f"No version was live before version {was}.")
        if number == was:
            raise Refused(f"Version {was} is live already.")
        digest = versions.content(number).digest
        versions.record(
            HistoryEntry(action="rollback", version=number, by=by, note=note, digest=digest)
        )
        return number, _put_live(versions, number, was)


def difference(old: GatedContent, new: GatedContent, names: tuple[str, str]) -> Iterator[str]:
    for file in sorted({*old.files, *new.files}):
        before = old.files.get(file, b"")
        after = new.files.get(file, b"")
        if before != after and file.endswith(".npz"):
            yield f"{file} differs"
        elif before != after:
            yield from difflib.unified_diff(
                before.decode(errors="replace").splitlines(),
                after.decode(errors="replace").splitlines(),
                f"{names[0]}/{file}",
                f"{names[1]}/{file}",
                n=2,
                lineterm="",
            )
