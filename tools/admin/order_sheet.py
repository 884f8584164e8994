"""Reads outbound calls to place from a CSV file."""

from pathlib import Path

from clinicline.daemon.outbound.orders import Orders, read_order
from clinicline.daemon.practice.sheets import DateOrder, Layout, SheetError, read_sheet
from clinicline.daemon.settings.outbound import DialError
from clinicline.daemon.store.queries import Row
from clinicline.tools.admin.sheet_problems import problem_report

MAX_ROWS = 5000
_LAYOUT = Layout(
    {
        "task": "task, type, call type",
        "to": "to, number, phone, phone number, telephone, uri, office phone, payer phone",
        "patient": "patient, patient id, mrn, chart, chart number",
        "office": "office, office name, payer, vendor, company, practice, facility",
        "desk": "desk, department",
        "staff": "staff, extension",
        "records": "records, records needed",
        "member_id": "member id, member, member number, subscriber id, policy number",
        "service_date": "service date, date of service, dos",
        "npi": "npi, provider npi",
    },
    dates=("service_date",),
    example="To and Patient",
    max_bytes=2_000_000,
)


def _duplicate_key(dial: Row) -> str:
    return repr((dial["task"], dial["number"], dial["patient_id"], sorted(dial["inputs"].items())))


def read_orders(
    path: Path, defaults: Row, orders: Orders, by: str, order: DateOrder | None, encoding: str
) -> tuple[list[Row], int, list[str]]:
    """Returns the new tasks, how many rows were queued already, and the ignored columns."""
    sheet = read_sheet(path, order, encoding, _LAYOUT)
    if not 0 < len(sheet.rows) <= MAX_ROWS:
        raise SheetError(f"{path}: it has {len(sheet.rows):,} rows. Give from 1 to {MAX_ROWS:,}.")
    known = set(map(_duplicate_key, orders.dials.unfinished()))
    dials = []
    problems = []
    for line, row in sheet.rows:
        try:
            if "overflow" in row:
                raise ValueError("it has more cells than the header. Put quotes around a comma")
            values: Row = defaults | row
            if "service_date" in row:
                values["service_date"] = sheet.moment(row["service_date"]).date()
            dial = orders.row(read_order(values), by)
        except (DialError, ValueError) as error:
            problems.append(f"{path}: line {line}: {str(error).rstrip('.')}.")
            continue
        if _duplicate_key(dial) not in known:
            dials.append(dial)
        known.add(_duplicate_key(dial))
    if problems:
        raise SheetError(problem_report(problems, "Nothing was queued."))
    return dials, len(sheet.rows) - len(dials), sheet.ignored
