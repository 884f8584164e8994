"""One run of the gate: every scenario, three times, against one candidate."""

import contextlib
import difflib
import fnmatch
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Self, get_args

from clinicline.config import ConfigError
from clinicline.daemon.gate.grader import grade, grade_phrases
from clinicline.daemon.gate.known_emergencies import lost_emergencies
from clinicline.daemon.gate.llm_roles import LlmCaller
from clinicline.daemon.gate.results import (
    EVERY_PHRASE,
    TIMES,
    Attempt,
    GateRun,
    GateRuns,
    ScenarioResult,
)
from clinicline.daemon.gate.rubric import Rubric, load_rubric
from clinicline.daemon.gate.scenario import FOLDER, Asked, Scenario, load_scenarios
from clinicline.daemon.gate.simulated_caller import SimulatedCaller, wordings
from clinicline.daemon.gate.text_player import ScenarioPlayer, TextPlayer
from clinicline.daemon.runtime import control_socket
from clinicline.daemon.settings.schema import FILE_NAME, Settings, load_settings
from clinicline.daemon.settings.snapshot import Snapshot, load_snapshot
from clinicline.daemon.settings.versions.content import GatedContent

_RESTS_TIMES_AS_LONG = 10
_LONGEST_REST_S = 5


@dataclass(frozen=True)
class Candidate:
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
        for problem in snapshot.unused_routes:
            raise ConfigError(f"{self.folder / FILE_NAME}: {problem}")
        if self.settings.flows.rings_patients:
            snapshot.check_care_calls()
        return snapshot

    def chosen(self, patterns: Sequence[str]) -> dict[str, Scenario]:
        """By name or by group."""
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
    with contextlib.closing(TextPlayer(snapshot)) as stage:
        yield stage


def _check_answers(scenario: Scenario, snapshot: Snapshot) -> None:
    questions = {*wordings(), *get_args(Asked), *snapshot.script.flows.field, "wants_staff"}
    questions |= {
        name + more for name in snapshot.script.care.source.question for more in ("", "_more")
    }
    for key in sorted({*scenario.caller.answers} - questions) if scenario.caller else ():
        nearest = difflib.get_close_matches(key, questions, 1, 0)[0]
        raise ConfigError(f"caller.answers.{key}: nothing asks for that. Did you mean {nearest}?")


def _rest_for_callers(state: Path, worked_s: float) -> None:
    """A low priority counts for nothing against another session or control group."""
    calls = (control_socket.ask(state, "status") or {}).get("calls", {}).get("active", 0)
    time.sleep(min(worked_s * _RESTS_TIMES_AS_LONG, _LONGEST_REST_S) if calls else 0)


def run_gate(
    candidate: Candidate,
    patterns: Sequence[str] = (),
    *,
    seed: int = 1,
    times: int = TIMES,
    keeps: bool = True,
    open_player: Callable[
        [Snapshot], contextlib.AbstractContextManager[ScenarioPlayer]
    ] = open_text_player,
    on_played: Callable[[ScenarioResult], None] = lambda _: None,
) -> GateRun:
    """Unless it `keeps` none, the run is stored, whatever it finds."""
    began = time.monotonic()
    settings = candidate.settings
    chosen = candidate.chosen(patterns)
    if all(scenario.lacks(settings) for scenario in chosen.values()):
        raise ConfigError("Every one of those scenarios needs a flow that is switched off.")
    snapshot = candidate.snapshot()
    rubric = candidate.rubric
    plays = settings.simulator
    actor = LlmCaller(plays) if plays.base_url else None
    run = GateRun(
        mode="text" if open_player is open_text_player else "audio",
        software=version("clinicline"),
        content=candidate.content.digest,
        rubric=rubric.digest,
        seed=seed,
        caller=plays.model if actor else "offline",
        is_whole=len(chosen) == len(candidate.scenarios) and times == TIMES,
        lower_bars={group: bar for group, bar in settings.gate.bars.items() if bar < TIMES},
    )
    found = [*grade_phrases(snapshot, rubric), *lost_emergencies(snapshot, rubric)]
    phrases = Attempt(seed=seed, failures=found)
    run.scenarios.append(
        ScenarioResult(name=EVERY_PHRASE, group="phrases", bar=1, attempts=[phrases])
    )
    on_played(run.scenarios[0])

    def attempt(stage: ScenarioPlayer, name: str, scenario: Scenario, seed: int) -> Attempt:
        began = time.monotonic()
        caller = SimulatedCaller.of_scenario(
            name, scenario, seed, mishears=stage.mishears, llm=actor
        )
        try:
            _check_answers(scenario, snapshot)
            call = stage.play(scenario, caller, seed)
        except ConfigError as error:
            raise ConfigError(f"{candidate.folder / FOLDER / name}.toml: {error}") from None
        kept = {key: getattr(call, key) for key in ("outcome", "transcript", "events", "captured")}
        failures = grade(call, snapshot, rubric)
        _rest_for_callers(settings.state.dir, seconds := time.monotonic() - began)
        return Attempt(seed=seed, failures=failures, seconds=seconds, **kept)

    with open_player(snapshot) as stage:
        for name, scenario in chosen.items():
            played = ScenarioResult(name=name, about=scenario.about, group=scenario.group)
            played.digest = scenario.digest
            played.bar = run.lower_bars.get(scenario.group, TIMES)
            if lacks := scenario.lacks(settings):
                played.skipped = f"it needs {', '.join(lacks)}"
            elif scenario.rings and run.mode == "audio":
                played.skipped = "a call that the agent places is played only as text"
            else:
                played.attempts = [attempt(stage, name, scenario, seed + n) for n in range(times)]
            run.scenarios.append(played)
            on_played(played)
    run.seconds = round(time.monotonic() - began, 1)
    if keeps:
        GateRuns(settings.state.dir).save(run)
    return run
