"""Loads FHIR bundles and bulk NDJSON files into the database, for `clinicline import`."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from clinicline.daemon.ehr import charts, resources
from clinicline.daemon.ehr.calendar import as_visit
from clinicline.daemon.ehr.resources import Resource, id_in, listed
from clinicline.daemon.practice.builtin import patients_in
from clinicline.daemon.practice.import_batch import ImportBatch
from clinicline.daemon.practice.importer import ImportReport
from clinicline.daemon.practice.interface import Patient
from clinicline.daemon.practice.sheets import MAX_BYTES, SheetError
from clinicline.daemon.settings.content.schedule import Schedule
from clinicline.daemon.settings.schema import Settings
from clinicline.daemon.store.bulk import batches
from clinicline.daemon.store.engines import reading
from clinicline.daemon.store.tables import CONTACTS, MEDICATIONS

SUFFIXES = (".json", ".ndjson", ".jsonl")
_IMPORTED_TYPES = (
    "Patient",
    "Appointment",
    "Practitioner",
    "PractitionerRole",
    "Medication",
    *charts.PARTS,
)
_COUNTED = {
    "RelatedPerson": "contacts",
    "AllergyIntolerance": "allergies",
    "Condition": "conditions",
}
_MAX_NESTING = 5
_MAX_NOTES = 50
_PATIENTS_PER_READ = 500


def _parsed(text: str, path: Path, line: int) -> object:
    """`line` is 0 if the text is a whole file."""
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        message = f"{path}, line {line or error.lineno}: not JSON: {error.msg}."
        if "Extra data" in error.msg and not line:
            message += " If it has one resource a line, name it .ndjson."
        raise SheetError(message) from None
    except (RecursionError, ValueError):
        raise SheetError(
            f"{path}, line {line or 1}: nested too deeply, or a number is too long."
        ) from None


def _within(value: object, place: str, depth: int = 0) -> Iterator[tuple[str, str, Resource]]:
    """Yields each resource's place in the file, its fullUrl if it has one, and the resource."""
    if depth > _MAX_NESTING:
        raise SheetError(f"{place}: bundles are nested more than {_MAX_NESTING} deep.")
    if isinstance(value, list):
        for number, each in enumerate(value, 1):
            yield from _within(each, f"{place}, item {number}", depth + 1)
    elif not (isinstance(value, dict) and isinstance(value.get("resourceType"), str)):
        raise SheetError(f"{place}: not a FHIR resource. It has no resourceType.")
    elif value["resourceType"] != "Bundle":
        yield place, "", value
    else:
        for number, entry in enumerate(listed(value, "entry"), 1):
            for inner in listed(entry, "resource"):
                for its_place, address, each in _within(
                    inner, f"{place}, entry {number}", depth + 1
                ):
                    yield its_place, address or str(entry.get("fullUrl", "")), each


def _resources_in(path: Path, encoding: str) -> Iterator[tuple[str, str, Resource]]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise SheetError(f"{path}: larger than {MAX_BYTES:,} bytes. Split it.")
        if path.suffix.lower() == ".json":
            yield from _within(_parsed(path.read_text(encoding), path, 0), str(path))
            return
        with path.open(encoding=encoding) as lines:
            for number, line in enumerate(lines, 1):
                if line.strip():
                    yield from _within(_parsed(line, path, number), f"{path}, line {number}")
    except OSError as error:
        raise SheetError(f"{path}: {error.strerror}.") from None
    except (UnicodeError, LookupError):
        raise SheetError(
            f"{path}: not {encoding.removesuffix('-sig')} text. Save it as UTF-8."
        ) from None


def _on_file(batch: ImportBatch, ids: Iterable[str]) -> dict[str, Patient]:
    known: dict[str, Patient] = {}
    stored = batch.record_numbers().keys() & ids
    for some in batches(stored, _PATIENTS_PER_READ):
        with reading(batch.engine) as connection:
            known |= patients_in(connection, some)
    return known


def _note_differences(batch: ImportBatch, known: Patient | None, patient: Patient) -> None:
    """Only differences are written, so that what a call changes in the meantime is kept."""
    before = vars(known) if known else {"confidential": False}
    values = {name: value for name, value in vars(patient).items() if before.get(name) != value}
    for table in (CONTACTS, MEDICATIONS):
        if table.name in values:
            batch.clear_list(patient.id, table)
            for entry in values.pop(table.name):
                batch.add_to_list(patient.id, table, entry)
    if values:
        batch.set_details(patient.id, values)


class Bundles:
    """All the files of one import, so that a reference may lead from one to another."""

    def __init__(
        self, paths: Sequence[Path], encoding: str, schedule: Schedule, settings: Settings
    ) -> None:
        self._schedule = schedule
        self._settings = settings
        self._by_kind: dict[str, list[tuple[str, Resource]]] = defaultdict(list)
        self._by_address: dict[str, Resource] = {}
        self._unread: Counter[str] = Counter()
        self._left_out: list[str] = []
        found = (each for path in paths for each in _resources_in(path, encoding))
        for place, address, resource in found:
            if (kind := resource["resourceType"]) not in _IMPORTED_TYPES:
                self._unread[kind[:40]] += 1
                continue
            resource.pop("text", None)
            if address.startswith("urn:uuid:"):
                resource.setdefault("id", address.removeprefix("urn:uuid:"))
            self._by_kind[kind].append((place, resource))
            self._by_address[f"{kind}/{resource.get('id')}"] = resource
            if address:
                self._by_address[address] = resource

    def _resolve(self, reference: Resource) -> Resource | None:
        address = str(reference.get("reference"))
        relative = "/".join(address.partition("/_history")[0].split("/")[-2:])
        return self._by_address.get(address) or self._by_address.get(relative)

    def _owner(self, resource: Resource) -> str:
        for reference in resources.patient_of(resource):
            found = self._resolve(reference) or {}
            is_a_patient = found.get("resourceType") == "Patient"
            key = found.get("id") if is_a_patient else id_in(reference, "Patient")
            if key:
                return str(key)
        return ""

    def _provider(self, references: Sequence[Resource]) -> str:
        for reference in references:
            found = self._resolve(reference) or {}
            person = next((self._resolve(r) or {} for r in listed(found, "practitioner")), found)
            address = str(reference.get("reference"))
            if person.get("resourceType") == "Practitioner" or "Practitioner" in address:
                name = resources.practitioner_name(person) or str(reference.get("display", ""))[:60]
                key = str(person.get("id") or id_in(reference, "Practitioner"))
                return self._schedule.provider_called(name, key) or name
        return ""

    def _patients(self, report: ImportReport) -> dict[str, Patient]:
        found: dict[str, Patient] = {}
        for place, resource in self._by_kind["Patient"]:
            try:
                patient = resources.as_patient(resource, self._settings.ehr.record_number_system)
            except ValueError as error:
                self._left_out.append(f"{place}: left out, because the patient {error}.")
                continue
            earlier = found.get(patient.id, patient)
            if (earlier.name, earlier.birth_date) != (patient.name, patient.birth_date):
                report.errors.append(f"{place}: an earlier patient has the id {patient.id!r} too.")
            found[patient.id] = replace(
                patient, provider=self._provider(listed(resource, "generalPractitioner"))
            )
        return found

    def load(self, batch: ImportBatch, report: ImportReport) -> None:
        fresh = self._patients(report)
        today = self._settings.clinic.local_time().date()
        parts: dict[str, dict[str, list[Resource]]] = {key: {} for key in fresh}
        for kind in (*charts.PARTS, "Appointment"):
            for _, resource in self._by_kind[kind]:
                parts.setdefault(self._owner(resource), {}).setdefault(kind, []).append(resource)
        on_file = _on_file(batch, parts)
        for key, theirs in parts.items():
            known = on_file.get(key)
            if key in fresh and charts.is_someone_else(known, fresh[key]):
                report.errors.append(f"The id {key!r} belongs to another patient on file.")
                continue
            patient = charts.merged(known, fresh[key]) if key in fresh else known
            if not patient:
                count = sum(map(len, theirs.values()))
                self._left_out.append(
                    f"Left out, because no patient has the id {key[:70]!r}: "
                    f"{count} of {', '.join(theirs)}."
                )
                continue
            patient = charts.with_parts(patient, theirs, self._resolve, today)
            try:
                _note_differences(batch, known, patient)
                visits = [self._add_visit(batch, key, v) for v in theirs.get("Appointment", ())]
            except ValueError as error:
                report.errors.append(f"The patient with the id {key!r}: {error}.")
                continue
            report.rows.update(
                {"patients": int(key in fresh)}
                | {_COUNTED[kind]: len(theirs[kind]) for kind in theirs.keys() & _COUNTED}
            )
            has_medications = any(kind in theirs for kind in charts.MEDICATION_PARTS)
            report.rows["medications"] += len(patient.medications) if has_medications else 0
            report.rows["appointments"] += sum(visits)
        report.notes += self._left_out[:_MAX_NOTES]
        if (more := len(self._left_out) - _MAX_NOTES) > 0:
            report.notes.append(f"And {more:,} more are left out.")
        if self._unread:
            report.notes.append(
                f"Not read: {', '.join(f'{n:,} {kind}' for kind, n in self._unread.items())}."
            )

    def _add_visit(self, batch: ImportBatch, patient_id: str, resource: Resource) -> bool:
        provider = self._provider(resources.patient_of(resource))
        visit = as_visit(resource, patient_id, provider, self._schedule, self._settings.clinic)
        if not visit:
            self._left_out.append(
                f"Left out, because it has no time: "
                f"the appointment {str(resource.get('id'))[:70]!r}."
            )
            return False
        slot = visit.slot
        name = resource.get("id") or f"{patient_id} {visit.slot.start}"
        values = {
            "patient_id": patient_id,
            "provider": slot.provider,
            "visit_type": slot.visit_type,
            "starts_at": slot.start,
            "ends_at": slot.end,
        }
        is_active = resource.get("status") in (*resources.ACTIVE_STATUSES, "fulfilled")
        batch.put_visit(str(name), values, is_active=is_active)
        return True
