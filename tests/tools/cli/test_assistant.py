import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from clinicline.tools.cli import main
from tests.support.audio import save_wav, speech
from tests.support.chat import RUTH

NOW = ("--now", "2027-03-01T09:00")
ANN = ("Ann Lee", "May 13 1950", "Yes")
PATIENTS = "Patient ID,First Name,Last Name,DOB\nA1,Ann,Lee,1950-05-13\n"
VISITS = "MRN,Date,Time,Provider\nA1,2027-03-04,10:00,Dr. Chen\n"


@pytest.fixture(autouse=True)
def clinic(tmp_path, monkeypatch, library):
    monkeypatch.chdir(tmp_path)
    run("init", "clinic", "--demo")
    monkeypatch.chdir(tmp_path / "clinic")


def run(*arguments, stdin=None):
    return CliRunner().invoke(main, arguments, stdin, catch_exceptions=False)


def chat(*texts, options=()):
    rows = "".join(json.dumps({"text": text}) + "\n" for text in texts)
    lines = run("chat", "--jsonl", *NOW, *options, stdin=rows).stdout.splitlines()
    return list(map(json.loads, lines))


def load(*sheets, options=()):
    for number, text in enumerate(sheets):
        Path(f"{number}.csv").write_text(text, newline="")
    return run("import", *options, *(f"{number}.csv" for number in range(len(sheets))))


def next_visit(who):
    told = [e for e in chat("When is my appointment?", *who)[-1]["events"] if "starts" in e]
    return told[0]["starts"] if told else None


def test_chat_stores_nothing_without_save():
    booking = ("I need to book a physical on Thursday at 10 am", *RUTH, "Yes")
    lines = chat(*booking)
    assert [set(line) for line in lines] == [{"say", "asking", "events", "outcome", "state"}] * 6
    assert "automated line" in lines[0]["say"]
    assert "911" in lines[0]["say"]
    assert (next_visit(RUTH), run("calls", "list", "--json").stdout) == ([], "[]\n")
    chat(*booking, options=["--save"])
    assert next_visit(RUTH) == ["2027-03-04T10:00:00"]


def test_a_corrected_request_replaces_the_first_and_can_be_marked_done():
    lines = ("Refill my metformin", *RUTH, "Yes", "Sorry, I meant lisinopril", "Yes")
    chat(*lines, options=["--save"])
    (request,) = json.loads(run("requests", "list", "--json").stdout)
    assert request["fields"] == {"medication": "lisinopril"}
    assert run("requests", "done", request["id"], "--by", "Ann").exit_code == 0
    assert run("requests", "list", "--json").stdout == "[]\n"


def test_understand_reads_text_and_audio():
    save_wav(Path("born.wav"), speech("July fourth, nineteen fifty two"))
    rows = '{"text": "no idea"}\n{"audio": "born.wav"}\n'
    result = run("understand", "--field", "birth_date", "--jsonl", "-", stdin=rows)
    assert [json.loads(row)["value"] for row in result.stdout.splitlines()] == [None, "1952-07-04"]


@pytest.mark.parametrize(
    ("patients", "visits"),
    [
        (PATIENTS, VISITS),
        (
            "\ufeffPatient list\r\n\r\nCHART #;PATIENT NAME;DATE OF BIRTH\r\n"
            "a1;LEE, ANN M;13.05.50\r\n;;",
            "Provider\tAppt Date\tMRN\nCHEN, LI MD\tMarch 4, 2027 10:00 AM\tA1\n",
        ),
    ],
)
def test_an_import_as_offices_export_it_can_be_repeated(patients, visits):
    for _ in range(2):
        assert load(visits, patients).stdout == "Imported 1 patients, 1 appointments.\n"
    assert next_visit(ANN) == ["2027-03-04T10:00:00"]


def test_a_dry_run_or_one_bad_row_saves_nothing():
    assert load(PATIENTS, options=["--dry-run"]).exit_code == 0
    result = load(
        PATIENTS + "A2,Bo,Li,someday\nA1,Cy,Ng,1960-01-01\n", VISITS + "Z9,2027-03-04,9,\n"
    )
    assert result.exit_code == 2
    assert [line.split(": ")[0] for line in result.stderr.splitlines()] == [
        "0.csv, line 3",
        "0.csv, line 4",
        "1.csv, line 3",
    ]
    assert next_visit(ANN) is None


def test_dates_that_could_be_read_either_way_are_not_guessed():
    sheet = PATIENTS.replace("1950-05-13", "5/6/1950")
    assert "--date-order" in load(sheet).stderr
    assert load(sheet, options=["--date-order", "dmy"]).exit_code == 0
    assert next_visit(("Ann Lee", "June 5 1950", "Yes")) == []


def test_an_export_without_the_confidential_column_keeps_the_mark():
    load("MRN,Name,DOB,Confidential\nA1,Ann Lee,1950-05-13,Y\n")
    load(PATIENTS)
    assert chat("When is my appointment?", *ANN, *ANN)[-1]["outcome"] == "staff_transfer"


@pytest.mark.parametrize(("heading", "cell"), [("Confidential Flag", "Y"), ("Status", "Deceased")])
def test_a_mark_under_another_heading_still_sends_the_call_to_staff(heading, cell):
    load(f"MRN,Name,DOB,{heading}\nA1,Ann Lee,1950-05-13,{cell}\nTotal patients: 1\n")
    assert chat("When is my appointment?", *ANN, *ANN)[-1]["outcome"] == "staff_transfer"


def test_a_caregivers_relation_is_not_taken_for_a_surname():
    load("MRN,Name,DOB,Guardian\nA1,Ann Lee,1950-05-13,Karen Lee (daughter)\n")
    lines = chat("When is my mother's appointment?", *ANN, "Karen Lee")
    assert lines[-1]["state"]["identity"]["status"] == "verified"


@pytest.mark.parametrize(
    ("cells", "cause"),
    [("2:00,Scheduled", "could be AM or PM"), ("14:00,Zq", "'Zq' is not a known")],
)
def test_a_doubtful_time_or_status_is_not_guessed(cells, cause):
    visits = f"MRN,Provider,Date,Time,Status\nA1,Chen,2027-03-04,{cells}\n"
    assert cause in load(PATIENTS, visits).stderr


def test_chat_prints_a_flag_with_its_evidence_in_the_same_row():
    *_, row = chat("I've been dizzy", *RUTH, "Two of them")
    (flag,) = (event for event in row["events"] if event["type"] == "flag")
    assert (flag["signal"], flag["evidence"][-1]) == ("dose_mismatch", "Two of them")
    assert not Path("state").exists()


def test_consent_needs_one_caregiver_and_a_usable_address():
    rows = ("A1,Bo Lee,bo@example.com,yes", "A1,Bo Lee; Cy Lee,,yes", "A1,Bo Lee,bo at home,yes")
    results = [load(PATIENTS, f"MRN,Caregiver,Email,Consent\n{row}\n") for row in rows]
    assert [result.exit_code for result in results] == [0, 2, 2]
    assert "line 2: 'bo at home' is not an email address" in results[2].output


def test_users_are_added_changed_and_removed_and_each_step_is_logged():
    add = ("users", "add", "Joy", "--role", "desk")
    assert "12 to 200 characters" in run(*add, stdin="short\n").output
    assert [run(*add, stdin="correct horse battery\n").exit_code for _ in "ab"] == [0, 2]
    run("users", "role", "joy", "nurse")
    token = run("users", "token", "joy").stdout.strip()
    (user,) = json.loads(run("users", "list", "--json").stdout)
    assert (user["name"], user["role"], user["tokens"]) == ("joy", "nurse", 1)
    stored = b"".join(path.read_bytes() for path in Path("state").glob("clinicline.db*"))
    assert b"$argon2id$" in stored
    assert b"horse" not in stored
    assert token.encode() not in stored
    assert [run("users", "remove", "joy").exit_code for _ in "ab"] == [0, 2]
    assert len(json.loads(run("audit", "joy", "--json").stdout)) == 4
