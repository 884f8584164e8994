"""What can be checked in the PBX guides without a PBX."""

import re
import tomllib
from pathlib import Path
from xml.etree import ElementTree

import pytest

from clinicline.daemon.settings.schema import FILE_NAME, Settings, load_settings
from clinicline.tools.bench.pbx.box import Box
from clinicline.tools.bench.pbx.guide import Connection
from clinicline.tools.doctor import examine, machine

GUIDES = Path(__file__).parents[2] / "docs" / "pbx"
NIGHT_ROUTES = [
    {"triage": {"after_hours_emergency_targets": ["sip:603@192.0.2.5"]}},
    {"triage": {"after_hours_target": "sip:602@192.0.2.5"}},
    {"desk": {"after_hours_target": "sip:602@192.0.2.5"}},
]


def blocks(guide, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (GUIDES / guide).read_text())


@pytest.mark.parametrize("guide", sorted(path.name for path in GUIDES.glob("*.md")))
def test_a_guides_settings_load_and_give_its_night_routes_hours(guide, tmp_path):
    first, *additions = blocks(guide, "toml")
    (tmp_path / FILE_NAME).write_text(first)
    settings = load_settings(tmp_path)
    assert settings.triage.after_hours_emergency_targets
    assert settings.clinic.hours
    assert all(map(tomllib.loads, additions))


@pytest.mark.parametrize("connection", Connection)
def test_the_asterisk_guides_settings_fit_the_file_that_init_writes(connection, tmp_path):
    Box(tmp_path, connection)
    sip = load_settings(tmp_path).sip
    registers = connection is Connection.EXTENSION
    assert (bool(sip.registrar), bool(sip.password.get_secret_value())) == (registers, registers)


def freeswitch_dialplan():
    """As FreeSWITCH reads it, without any line that has an include tag."""
    lines = "".join(blocks("freeswitch.md", "xml")).splitlines()
    kept = "\n".join(line for line in lines if not re.search("</?include>", line))
    return ElementTree.fromstring(f"<section>{kept}</section>")


def actions(element, application):
    return [each.get("data") for each in element.findall(f".//*[@application='{application}']")]


def test_freeswitch_keeps_every_context_that_its_guide_transfers_to():
    assert all(len(ElementTree.fromstring(block)) for block in blocks("freeswitch.md", "xml"))
    dialplan = freeswitch_dialplan()
    contexts = {context.get("name") for context in dialplan.findall("context")}
    assert {data.split()[-1] for data in actions(dialplan, "transfer")} == {*contexts, "default"}


def test_freeswitch_confirms_a_refer_and_rings_a_referred_emergency_again():
    dialplan = freeswitch_dialplan()
    (to_the_box,) = actions(dialplan.find(".//extension[@name='line']"), "bridge")
    assert "confirm_blind_transfer=true" in to_the_box
    referred = re.search(r"force_transfer_context=([\w-]+)", to_the_box)[1]
    nurses = dialplan.find(f"context[@name='{referred}']/extension[@name='nurses']/condition")
    assert nurses[-1].attrib == {"application": "transfer", "data": f"$1 XML {referred}"}


@pytest.mark.parametrize("route", NIGHT_ROUTES)
def test_doctor_warns_of_a_night_route_only_when_there_are_no_hours(route):
    ((section, keys),) = route.items()
    for clinic in ({}, {"holidays": ["2027-01-01"]}):
        (check,) = machine.hours(Settings(clinic=clinic, **route))
        assert check.status == "warn"
        assert f"{section}.{next(iter(keys))}" in check.detail
    assert not list(machine.hours(Settings(clinic={"hours": {"mon": "8:00-17:00"}}, **route)))


def test_doctor_asks_for_no_hours_without_a_night_route():
    assert not list(machine.hours(Settings()))


def test_doctor_runs_the_check_of_hours(library, tmp_path):
    Box(tmp_path, Connection.TRUNK).write_settings({"clinic.hours": {}})
    # It stops there, before any check that would send to the guide's addresses.
    names = (check.name for check in examine(tmp_path, measures=False))
    assert next(name for name in names if name in ("hours", "disk")) == "hours"
