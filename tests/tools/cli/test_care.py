import json

import pytest
from click.testing import CliRunner

from clinicline.tools.admin.config_folder import write_config_folder
from clinicline.tools.cli import main

HEADER = "Patient ID,Phone,Voice Consent,Care Consent,Cadence,Practitioner,Conditions\n"
RUTH = "demo-ruth,(202) 555-0110,2025-01-14,14 Jan 2025,weekly,Dr. Miller,Diabetes; hypertension\n"


@pytest.fixture
def run(tmp_path, library):
    write_config_folder(folder := tmp_path / "clinic", demo=True)

    def run(*arguments, **options):
        command = [*map(str, arguments), "--config", str(folder)]
        return CliRunner().invoke(main, command, catch_exceptions=False, **options)

    return run


def test_a_sheet_enrols_all_of_its_rows_or_none(run, tmp_path):
    sheet = tmp_path / "enrol.csv"
    sheet.write_text(f"{HEADER}{RUTH}demo-james,202-555-0111,yes,,,Miller,\nnobody,,,,,Miller,\n")
    refused = run("care", "enrol", sheet)
    assert (refused.exit_code, json.loads(run("care", "list", "--json").stdout)) == (2, [])
    assert "line 3: voice consent: give the day" in refused.stderr
    assert "line 4: No patient has the id" in refused.stderr
    sheet.write_text(f"Care list\n\n{HEADER}{RUTH}".replace("; ", " & ").replace(",", ";").upper())
    assert "Set outbound.dial_as" in run("care", "enrol", sheet).stderr
    (ruth,) = json.loads(run("care", "list", "--json").stdout)
    assert ruth["patient_id"] == "demo-ruth"
    assert ruth["number"] == "202-555-0110"
    assert ruth["every_days"] == 7
    assert "no care plan" in run("care", "report").stdout
    sheet.write_text("Patient ID,Consent\ndemo-ruth,2025-01-14\n")
    assert "two kinds of consent" in run("care", "enrol", sheet).stderr


def test_a_typed_check_in_reaches_the_timeline_recall_and_the_next_call(run):
    def chat(*lines, options=()):
        rows = "".join(json.dumps({"text": text}) + "\n" for text in lines)
        return run("chat", "--jsonl", "--check-in", "demo-james", *options, input=rows).stdout

    knee = "My knee has been aching."
    verify = ("Yes", "July 2nd, 1961")
    chat(*verify, knee, options=("--save", "--now", "2026-11-02T10:00"))
    (pain,) = json.loads(
        run("patients", "timeline", "demo-james", "--signal", "pain", "--json").stdout
    )
    assert (pain["value"], pain["evidence"], pain["time"][:10]) == ("knee", [knee], "2026-11-02")
    found = json.loads(
        run("patients", "recall", "demo-james", "any joint trouble?", "--json").stdout
    )
    assert found[0]["evidence"] == [knee]
    assert "mentioned your knee" in chat(*verify, "Fine.", options=("--now", "2026-11-09T10:00"))
    assert run("patients", "recall", "nobody", "knee").exit_code == 2
