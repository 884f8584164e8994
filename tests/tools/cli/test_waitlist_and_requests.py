import contextlib
import json
from datetime import date

import pytest
from click.testing import CliRunner

from clinicline.daemon.back_office.job_runner import JobRunner
from clinicline.daemon.care.waitlist import WaitlistKeeper
from clinicline.daemon.dialogue.jobs import JoinWaitlist
from clinicline.daemon.practice.interface import Search
from clinicline.daemon.settings.snapshot import load_snapshot
from clinicline.daemon.store.store import Store
from clinicline.tools.admin.config_folder import write_config_folder
from clinicline.tools.cli import main
from tests.support.care import NINE
from tests.support.chat import MONDAY
from tests.support.requests import file_request


@pytest.fixture
def snapshot(tmp_path, library):
    write_config_folder(tmp_path, demo=True)
    return load_snapshot(tmp_path)


@pytest.fixture
def store(snapshot):
    snapshot.settings.state.dir.mkdir(exist_ok=True)
    with contextlib.closing(Store(snapshot.settings.state.dir, snapshot.settings)) as opened:
        yield opened


@pytest.fixture
def run(tmp_path):
    def run(*arguments):
        command = [*arguments, "--config", str(tmp_path)]
        return CliRunner().invoke(main, command, catch_exceptions=False)

    return run


def test_an_entry_is_listed_with_its_offer_and_its_removal_is_audited(run, store, snapshot):
    practice = JobRunner(store.engine, snapshot.script, snapshot.settings).practice
    keeper = WaitlistKeeper(store, practice, snapshot)
    visit_type = snapshot.script.schedule.usual_visit
    days = (date(2027, 3, 4), date(2027, 3, 5))
    search = Search("demo-james", ("miller",), visit_type, MONDAY, *days)
    keeper.join(JoinWaitlist("abc-waitlist-1", search, "my knee", "text", "2025550111"))
    keeper.round(NINE)
    (entry,) = json.loads(run("waitlist", "list", "--json").stdout)
    assert (entry["patient"], entry["number"]) == ("James Carter", "202-555-0111")
    assert [(offer["way"], offer["result"]) for offer in entry["offers"]] == [("staff", None)]
    assert "offered 2027-03-04T" in run("waitlist", "list").stdout
    assert run("waitlist", "remove", entry["id"], "--by", " ").exit_code == 2
    assert run("waitlist", "remove", entry["id"].upper(), "--by", "Joy").exit_code == 0
    assert run("waitlist", "remove", entry["id"], "--by", "Joy").exit_code == 2
    assert json.loads(run("waitlist", "list", "--json").stdout) == []
    assert "removed" in run("waitlist", "list", "--all").stdout
    assert run("audit", "Joy").stdout.count("removed from the wait-list") == 1


def test_requests_are_listed_urgent_first_and_by_queue(run, store):
    file_request(store, "refill", to="nurse", urgent=True)
    file_request(store, "billing", queue="billing")

    def listed(*options):
        rows = json.loads(run("requests", "list", "--json", *options).stdout)
        return [(row["reason"], row["queue"]) for row in rows]

    assert listed() == [("refill", "nurse"), ("billing", "billing")]
    assert listed("--queue", "Billing") == [("billing", "billing")]
    assert "refill" not in run("requests", "list", "--queue", "billing").stdout
