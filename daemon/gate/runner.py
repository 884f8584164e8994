"""Runs the gate: plays every scenario three times against a candidate config, and grades it."""

import contextlib
import fnmatch
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Self

from clinicline.config import ConfigError
from clinicline.daemon.gate.grader import grade, grade_phrases
from clinicline.daemon.gate.known_emergencies import lost_emergencies
from clinicline.daemon.gate.llm_roles import LlmCaller
from clinicline.daemon.gate.plan import PlannedCall, calls_of
from clinicline.daemon.gate.results import (
    EVERY_PHRASE,
    TIMES,
    Attempt,
    GateRun,
    GateRuns,
    ScenarioResult,
)
from clinicline.daemon.gate.rubric import Rubric, load_rubric
from clinicline.daemon.gate.scenario import FOLDER, Scenario, load_scenarios
from clinicline.daemon.gate.simulated_caller import SimulatedCaller
from clinicline.daemon.gate.text_player import ScenarioPlayer, TextPlayer
from clinicline.daemon.runtime import control_socket
from clinicline.daemon.settings.schema import FILE_NAME, Settings, load_settings
from clinicline.daemon.settings.snapshot import Snapshot, load_snapshot
from clinicline.daemon.settings.versions.content import GatedContent

_RESTS_TIMES_AS_LONG = 10
_LONGEST_REST_S = 5


@dataclass(frozen=True)
class Candidate:
    """The config folder as it is now, which callers hear only once it is promoted."""

    folder: Path
    settings: Settings
    content: GatedContent
    rubric: Rubric
    scenarios: dict[str, Scenario]

    @classmethod
    def read(cls, folder: Path) -> Self:
        settings = load_settings(folder)
        content = GatedContent.of_candidate(folder, settings)
        return cls(folder, settings, content, load_rubric(folder), load_scenarios(folder))

    def snapshot(self) -> Snapshot:
        with tempfile.TemporaryDirectory() as name:
            self.content.write_to(Path(name))
            try:
                snapshot = load_snapshot(self.folder, settings=self.settings, content=Path(name))
            except ConfigError as error:
                raise ConfigError(str(error).replace(name, str(self.folder))) from None
        if problems := snapshot.unused_routes:
            raise ConfigError(f"{self.folder / FILE_NAME}: {problems[0]}")
        if self.settings.flows.rings_patients:
            snapshot.check_care_calls()
        return snapshot

    def chosen(self, patterns: Sequence[str]) -> dict[str, Scenario]:
        """The scenarios whose name or group fits one of the patterns. With none, all of them."""
        found = {} if patterns else self.scenarios
        for pattern in patterns:
            wanted = pattern.lower().removesuffix(".toml").rpartition(f"{FOLDER}/")[2]
            fitting = {
                name: scenario
                for name, scenario in self.scenarios.items()
                if wanted == scenario.group or fnmatch.fnmatchcase(name.lower(), wanted)
            }
            if not fitting:
                raise ConfigError(
                    f"{self.folder / FOLDER}: no scenario or group is named {pattern}."
                )
            found |= fitting
        return found


@contextlib.contextmanager
def open_text_player(snapshot: Snapshot) -> Iterator[ScenarioPlayer]:
    with contextlib.closing(TextPlayer(snapshot)) as player:
        yield player


def _plan(candidate: Candidate, patterns: Sequence[str], snapshot: Snapshot) -> list[PlannedCall]:
    """A pattern like `each_flow:billing` picks one of the calls that a file stands for."""
    planned: dict[str, PlannedCall] = {}
    for pattern in patterns or ["*"]:
        files, _, part = pattern.partition(":")
        calls = []
        for file, scenario in candidate.chosen([files]).items():
            with _blaming(candidate, file):
                calls += calls_of(file, scenario, snapshot)
        wanted = [c for c in calls if not part or fnmatch.fnmatch(c.name, f"*:{part.lower()}")]
        if not wanted:
            names = ", ".join(call.name for call in calls)
            raise ConfigError(f"No scenario is named {pattern}. Choose from: {names}.")
        planned |= {call.name: call for call in wanted}
    return list(planned.values())


@contextlib.contextmanager
def _blaming(candidate: Candidate, file: str) -> Iterator[None]:
    try:
        yield
    except ConfigError as error:
        raise ConfigError(f"{candidate.folder / FOLDER / file}.toml: {error}") from None


def _why_skipped(call: PlannedCall, mode: str) -> str:
    if call.lacks:
        return f"it needs {call.lacks}"
    if mode == "audio" and call.scenario.rings:
        return "a call that the assistant places is played only as text"
    if mode == "audio" and "texted" in call.scenario.expect.phrases:
        return "the daemon of an audio run sends no texts"
    return ""


def _rest_for_callers(state: Path, worked_s: float) -> None:
    """Sleeps while the daemon has calls: a low priority has no effect across control groups."""
    calls = (control_socket.ask(state, "status") or {}).get("calls", {}).get("active", 0)
    time.sleep(min(worked_s * _RESTS_TIMES_AS_LONG, _LONGEST_REST_S) if calls else 0)


def run_gate(
    candidate: Candidate,
    patterns: Sequence[str] = (),
    *,
    seed: int = 1,
    times: int = TIMES,
    save: bool = True,
    open_player: Callable[
        [Snapshot], contextlib.AbstractContextManager[ScenarioPlayer]
    ] = open_text_player,
    on_planned: Callable[[int], None] = lambda _: None,
    on_played: Callable[[ScenarioResult], None] = lambda _: None,
) -> GateRun:
    """With `save`, the run is stored whether it passes or fails. `on_planned` gets a count."""
    began = time.monotonic()
    settings = candidate.settings
    snapshot = candidate.snapshot()
    planned = _plan(candidate, patterns, snapshot)
    on_planned(len(planned))
    if all(plan.lacks for plan in planned):
        raise ConfigError("Every one of those scenarios needs a flow that is switched off.")
    is_whole = {plan.file for plan in planned} == {*candidate.scenarios}
    is_whole = is_whole and not any(":" in pattern for pattern in patterns)
    rubric = candidate.rubric
    simulator = settings.simulator
    llm = LlmCaller(simulator) if simulator.base_url else None
    run = GateRun(
        mode="text" if open_player is open_text_player else "audio",
        software=version("clinicline"),
        content=candidate.content.digest,
        rubric=rubric.digest,
        seed=seed,
        caller=simulator.model if llm else "offline",
        is_whole=is_whole and times == TIMES,
        lower_bars={group: bar for group, bar in settings.gate.bars.items() if bar < TIMES},
    )
    found = [*grade_phrases(snapshot, rubric), *lost_emergencies(snapshot, rubric)]
    phrases = Attempt(seed=seed, failures=found)
    run.scenarios.append(
        ScenarioResult(name=EVERY_PHRASE, group="phrases", bar=1, attempts=[phrases])
    )
    on_played(run.scenarios[0])

    def attempt(player: ScenarioPlayer, plan: PlannedCall, seed: int) -> Attempt:
        began = time.monotonic()
        flows = snapshot.script.flows
        caller = SimulatedCaller.of_scenario(
            plan.name, plan.scenario, seed, mishears=player.mishears, llm=llm, flows=flows
        )
        with _blaming(candidate, plan.file):
            call = player.play(plan.scenario, caller, seed)
        failures = grade(call, snapshot, rubric)
        seconds = time.monotonic() - began
        _rest_for_callers(settings.state.dir, seconds)
        return Attempt(
            seed=seed,
            outcome=call.outcome,
            failures=failures,
            transcript=call.transcript,
            events=call.events,
            captured=call.captured,
            seconds=seconds,
        )

    with open_player(snapshot) as player:
        for plan in planned:
            file = candidate.scenarios[plan.file]
            result = ScenarioResult(name=plan.name, about=file.about, group=file.group)
            result.digest = file.digest
            result.built_from = plan.file if file.for_each else ""
            result.bar = run.lower_bars.get(file.group, TIMES)
            result.skipped = _why_skipped(plan, run.mode)
            if not result.skipped:
                result.attempts = [attempt(player, plan, seed + n) for n in range(times)]
            run.scenarios.append(result)
            on_played(result)
    run.seconds = round(time.monotonic() - began, 1)
    if save:
        GateRuns(settings.state.dir).save(run)
    return run
