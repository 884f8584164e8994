import re

import pytest
from click.testing import CliRunner

from clinicline.config import SHIPPED, read_toml
from clinicline.daemon.lang.templates import fill, placeholders
from clinicline.daemon.settings.snapshot import load_runnable
from clinicline.tools.cli import main
from tests.support.gate import Folder


@pytest.mark.parametrize(
    ("phrase", "said"),
    [
        ("Hello, {name}. Our number is {empty}. Goodbye.", "Hello, Ruth. Goodbye."),
        ("Emergency, {empty}.", "Emergency."),
        ("{name}, verified, {empty}: {empty}", "Ruth, verified"),
        ("In an emergency, dial 911. {empty}", "In an emergency, dial 911."),
        ("Our number is {empty}.", ""),
    ],
)
def test_an_empty_value_is_never_spoken_as_a_hole(phrase, said):
    assert fill(phrase, name="Ruth", empty=" ") == said


def test_no_shipped_phrase_can_have_a_hole():
    tables = [
        read_toml(SHIPPED / name)["say"] for name in ("flows.toml", "care.toml", "tasks.toml")
    ]
    tables.append(read_toml(SHIPPED / "notices.toml"))
    for phrase in (phrase for table in tables for phrase in table.values()):
        names = [name[1:-1] for name in placeholders(phrase)]
        for empty in names:
            said = fill(phrase, **dict.fromkeys(names, "x") | {empty: ""})
            assert not re.search(r"(?:^| )(?:[ .,:?]|'s)| $", said), said


@pytest.mark.parametrize(
    "command", ["chat --check-in demo-ruth", "chat --remind demo-ruth", "gate run", "run"]
)
def test_care_calls_do_not_start_without_the_number_that_they_say(tmp_path, command):
    Folder(tmp_path).edit("clinicline.toml", "call_back =", "# call_back =")
    done = CliRunner().invoke(main, [*command.split(), "--config", str(tmp_path)], input="Hello\n")
    assert (done.exit_code > 0, done.stdout) == (True, "")
    assert "clinicline.toml: outbound.call_back: empty" in done.stderr


def test_a_clinic_that_rings_no_patients_needs_no_number(tmp_path):
    folder = Folder(tmp_path)
    for key in ("call_back", "check_in", "reminder"):
        folder.edit("clinicline.toml", f"{key} =", f"# {key} =")
    assert load_runnable(tmp_path).settings.outbound.call_back == ""
