"""FHIR bundles and bulk exports, through `clinicline import`."""

import json

import pytest
from click.testing import CliRunner
from sqlalchemy import select

from clinicline.daemon.practice.builtin import patient_in
from clinicline.daemon.store.database import open_database
from clinicline.daemon.store.tables import APPOINTMENTS
from clinicline.tools.admin.config_folder import write_config_folder
from clinicline.tools.cli import main
from tests.ehr.records import HERS, patient, people

VISIT = {
    "resourceType": "Appointment",
    "id": "v1",
    "status": "booked",
    "start": "2027-03-04T15:00:00Z",
}
VISIT["participant"] = [{"actor": {"reference": to}} for to in ("Patient/edith", "Practitioner/p1")]
EVERYTHING = [*people(), VISIT]


@pytest.fixture
def load(tmp_path, library):
    write_config_folder(folder := tmp_path / "clinic", demo=True)

    def load(files, *options):
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        command = ["import", *(str(tmp_path / name) for name in files), "--config", str(folder)]
        result = CliRunner().invoke(main, [*command, *options], catch_exceptions=False)
        with open_database(folder / "state", "").connect() as connection:
            return result, patient_in(connection, "edith")

    return load


def bundle():
    """As a transaction has them, with references by address."""
    entries = [{"fullUrl": f"urn:uuid:{each['id']}", "resource": each} for each in EVERYTHING]
    return {
        "a.json": json.dumps({"resourceType": "Bundle", "entry": entries}).replace(
            "Patient/", "urn:uuid:"
        )
    }


def bulk():
    kinds = sorted({each["resourceType"] for each in EVERYTHING})
    lines = {
        kind: [json.dumps(e) for e in EVERYTHING if e["resourceType"] == kind] for kind in kinds
    }
    return {f"{kind}.NDJSON": "\ufeff" + "\r\n\r\n".join(each) for kind, each in lines.items()}


@pytest.mark.parametrize("files", [bundle(), bulk()])
def test_a_bundle_and_a_bulk_export_give_the_same_chart_however_often_they_are_loaded(load, files):
    assert load(files, "--dry-run")[1] is None
    load(files)
    result, edith = load(files, "--json")
    report = json.loads(result.stdout)
    assert (report["rows"]["patients"], report["rows"]["appointments"]) == (5, 1)
    assert any("no first and last name" in note for note in report["notes"])
    assert ([drug.name for drug in edith.medications], edith.allergies) == (
        ["lisinopril"],
        "Penicillin",
    )
    assert (edith.provider, edith.record_number, len(edith.contacts)) == ("miller", "1042", 1)


def test_a_sheet_adds_the_consent_that_fhir_has_no_field_for_and_it_outlasts_the_next_export(load):
    sheet = "Patient ID,Caregiver,Phone,May Notify\n1042,Nora Sparrow,202-555-0150,yes\n"
    load(bundle() | {"caregivers.csv": sheet})
    assert load(bulk())[1].contacts[0].may_notify


@pytest.mark.parametrize(
    ("name", "text", "why"),
    [
        ("b.ndjson", '{"resourceType": "Slot"}\n{"resourceType"', "b.ndjson, line 2: not JSON"),
        ("b.json", "{}\n{}", "name it .ndjson"),
        ("b.json", '{"patients": []}', "no resourceType"),
        ("b.json", "[" * 100_000, "nested too deeply"),
    ],
    ids=["cut short", "misnamed", "not FHIR", "nested"],
)
def test_a_bad_file_is_named_and_nothing_is_saved(load, name, text, why):
    result, edith = load(bundle() | {name: text})
    assert (result.exit_code, why in result.stderr, edith) == (2, True, None)


def test_an_id_that_is_someone_elses_stops_the_import(load):
    load(bundle())
    result, edith = load(
        {"b.json": json.dumps(patient("edith", "Tom", "Brown", "1970-01-01", "5"))}
    )
    assert (result.exit_code, edith.name) == (2, "Edith Sparrow")


def test_a_visit_that_was_only_proposed_stands_once_it_is_booked(load, tmp_path):
    load(bundle() | {"v.json": json.dumps(VISIT | {"status": "proposed"})})
    load({"v.json": json.dumps(VISIT)})
    with open_database(tmp_path / "clinic" / "state", "").connect() as connection:
        assert connection.scalars(select(APPOINTMENTS.c.cancelled_by)).all() == [None]


def test_absurd_values_are_left_out_or_tamed(load):
    odd = patient("edith", "Ed\ud800ith", "Sparrow", "1944-06-09", "1") | {
        "meta": {"security": [{"code": [1]}]}
    }
    dosage = [{"doseAndRate": [{"doseQuantity": {"value": 10**400, "unit": "mg"}}]}]
    order = {"resourceType": "MedicationRequest", "subject": HERS, "dosageInstruction": dosage}
    others = [
        VISIT | {"start": "9999-12-31T23:59:00"},
        patient("unborn", "A", "B", "2999-01-01", "2"),
    ]
    result, edith = load({"a.json": json.dumps([odd, order, *others])}, "--json")
    assert (edith.given_name, edith.medications[0].directions) == ("Ed?ith", "")
    assert len(json.loads(result.stdout)["notes"]) == 2
