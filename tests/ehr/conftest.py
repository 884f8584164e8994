import contextlib
import dataclasses
import subprocess
from datetime import timedelta
from pathlib import Path

import pytest

from clinicline.config import SHIPPED
from clinicline.daemon.settings.content.recipe import load_recipe
from tests.ehr import records
from tests.ehr.demo_ehr import PASSWORD, USER, DemoEhr
from tests.ehr.proxy import Proxy, upstream
from tests.support.audio import needs
from tests.support.chat import MONDAY


@pytest.fixture(scope="session")
def medplum():
    needs("node")
    folder = Path(__file__).with_name("server")
    if not (folder / "node_modules").exists():
        pytest.skip("the FHIR server is not installed. Run make test-ehr")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["node", "serve.js"], cwd=folder, **pipes) as server:
        yield int(server.stdout.readline())


@pytest.fixture
def proxy(medplum):
    with upstream(medplum) as client, contextlib.closing(Proxy(client)) as server:
        yield server


@pytest.fixture
def server(proxy):
    held = records.Records(proxy.direct)
    held.put(*records.people(), *records.slots(MONDAY.date() + timedelta(n) for n in (3, 4)))
    return held


@pytest.fixture
def with_fhir(practice_with, proxy, server):
    def connect(state=None, ehr=(), **sections):
        own = {"base_url": proxy.url, "timeout_s": 25} | dict(ehr)
        return practice_with(state, ehr=own, clinic={"timezone": "UTC"}, **sections)

    return connect


@pytest.fixture
def practice(with_fhir):
    return with_fhir()


@pytest.fixture
def screen():
    needs("chromium")
    with contextlib.closing(DemoEhr()) as ehr:
        yield ehr


@pytest.fixture
def signing_in(screen, tmp_path):
    """The [screen] section."""
    text = (SHIPPED / "recipe.toml").read_text().replace("https://ehr.example/", screen.url)
    (recipe := tmp_path / "demo-recipe.toml").write_text(text)
    return {"recipe": recipe, "user": USER, "password": PASSWORD}


@pytest.fixture
def with_screen(with_fhir, proxy, signing_in, tmp_path, text_calls, monkeypatch):
    """A practice whose FHIR server only reads, and whose recipe fits the demo EHR."""
    proxy.only_reads()
    snapshot = dataclasses.replace(text_calls.snapshot, recipe=load_recipe(signing_in["recipe"]))
    monkeypatch.setattr(text_calls, "snapshot", snapshot)
    return lambda **changes: with_fhir(tmp_path, screen=signing_in | changes)
