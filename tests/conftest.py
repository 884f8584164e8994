import contextlib
import functools
import gc
import os

import pytest
from hypothesis import settings

from clinicline.daemon.back_office.job_runner import JobRunner
from clinicline.daemon.back_office.text_calls import TextCalls
from clinicline.daemon.settings.schema import load_settings
from clinicline.daemon.settings.snapshot import load_snapshot
from clinicline.daemon.store.database import scratch_copy
from clinicline.tools.admin.triage_check import TriageChecker
from clinicline.tools.cli.service import require_models
from tests.support.chat import Practice
from tests.support.servers import Postgres
from tests.support.shares import WHATEVER_IS_LEFT, set_share

pytest_plugins = ["tests.support.stalls", "tests.support.post_mortem"]
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

# A developer's own settings must not steer a test, least of all to a real phone.
for name in list(os.environ):
    if name.upper().startswith("CLINICLINE_") and name != "CLINICLINE_MODELS__DIR":
        del os.environ[name]


def pytest_configure(config):
    # With every test and model loaded, the default spends a tenth of the run on collections.
    gc.set_threshold(10_000)
    # A worker of `make test-logic`. It ends with its controller, so it needs no Ctrl-C.
    if hasattr(config, "workerinput") and os.nice(0) == WHATEVER_IS_LEFT:
        os.setsid()
        set_share("self", WHATEVER_IS_LEFT)


def pytest_collection_modifyitems(items):
    """One worker runs all of a file's tests, unless the file names a wider group."""
    for item in items:
        if not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(item.nodeid.partition("::")[0]))


@pytest.fixture(scope="session")
def library():
    defaults = load_settings(None)
    require_models(defaults, defaults.library, fetch=True)
    return defaults.library


@pytest.fixture(scope="session")
def shipped(library):
    return load_snapshot(None)


@pytest.fixture(scope="session")
def checker(shipped):
    return TriageChecker(shipped)


@pytest.fixture(scope="session")
def text_calls(library):
    return TextCalls(load_snapshot(None, demo=True))


@pytest.fixture(scope="session")
def practice_with(text_calls):
    snapshot = text_calls.snapshot
    knowledge = JobRunner(scratch_copy(None), snapshot.script, snapshot.settings).knowledge
    return functools.partial(Practice, text_calls, knowledge)


@pytest.fixture
def practice(practice_with):
    return practice_with()


@pytest.fixture(scope="session")
def postgres():
    with contextlib.closing(Postgres()) as server:
        server.start()
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    return "" if request.param == "sqlite" else request.getfixturevalue("postgres").new_database()


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and reporter.stats.get("skipped"):
        reporter.write_line("A skipped test fails CI.")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
