"""Run by `make test-pbx`. Each set-up has one Asterisk and one daemon, which its stories share."""

import contextlib

import pytest

from clinicline.tools.bench.pbx.asterisk import Asterisk
from clinicline.tools.bench.pbx.extensions import clinic_extensions
from tests.pbx.clinic import BOTH_WAYS, SET_UPS, Clinic, SharingBox


def pytest_configure(config):
    config.addinivalue_line("markers", "set_ups(set_ups): where a story runs, if not BOTH_WAYS")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    def is_wanted(item):
        marker = item.get_closest_marker("set_ups")
        return item.callspec.params["set_up"] in (marker.args[0] if marker else BOTH_WAYS)

    items[:] = filter(is_wanted, items)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.failed and call.when == "call":
        report.sections += item.funcargs["clinic"].logs()
    return report


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
async def extensions(anyio_backend):
    async with clinic_extensions() as extensions:
        yield extensions


@pytest.fixture(scope="session", params=SET_UPS, ids=str)
def set_up(request, library, extensions, tmp_path_factory):
    connection, engine = request.param
    with Asterisk(tmp_path_factory.mktemp("asterisk"), connection) as asterisk:
        box = SharingBox(tmp_path_factory.mktemp("box"), connection, engine)
        with contextlib.closing(Clinic(asterisk, box, extensions)) as clinic:
            yield clinic


@pytest.fixture
async def clinic(set_up):
    await set_up.open()
    yield set_up
    await set_up.falls_idle()
