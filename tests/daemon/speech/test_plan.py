import pytest

from clinicline.daemon.settings.schema import Settings
from clinicline.daemon.speech.backlog import Lane
from clinicline.daemon.speech.plan import BASE, TINY, AsrPlan


def plan(cores, **sections):
    return AsrPlan.of(Settings(**sections), cores)


@pytest.mark.parametrize(
    ("cores", "chosen"),
    [
        (1, (TINY, 1, BASE, 1)),
        (2, (TINY, 2, BASE, 1)),
        (4, (TINY, 2, BASE, 2)),
        (6, (TINY, 4, BASE, 3)),
        (8, (BASE, 4, BASE, 2)),
        (64, (BASE, 12, BASE, 4)),
    ],
)
def test_more_cores_get_more_workers_and_larger_models(cores, chosen):
    found = plan(cores)
    assert (found.model, found.workers, found.second_model, found.second_workers) == chosen


def test_a_machine_that_gains_cores_needs_no_other_model():
    assert set(plan(16).models) <= set(plan(2).models)


def test_what_the_settings_name_is_used_on_any_machine():
    found = plan(16, asr={"model": "a/b", "workers": 3, "second_model": "c/d", "threads": 1})
    assert (found.model, found.workers, found.second_threads) == ("a/b", 3, 1)
    assert found.models == ["a/b", "c/d", "openai/whisper-base"]
    assert found.outbound_model == "c/d"


def test_with_no_second_model_only_one_is_fetched():
    assert plan(2, asr={"second_model": ""}).models == [TINY]


@pytest.mark.parametrize(
    ("cores", "asr", "rechecks"),
    [
        (2, {}, True),
        (8, {}, False),
        (2, {"second_model": "c/d"}, False),
        (2, {"second_model": ""}, False),
    ],
)
def test_only_a_quick_and_better_model_rechecks_triage(cores, asr, rechecks):
    assert (Lane.RECHECK in plan(cores, asr=asr).lanes) is rechecks
