import csv
import io
import json

import numpy as np
import pytest
from click.testing import CliRunner

from clinicline.dsp.audio import RATE, ringback, silence
from clinicline.tools.admin.config_folder import write_config_folder
from clinicline.tools.cli import main
from tests.support.audio import hold_music, recorded_prompts, save_wav, speech

TO = "sip:2025550142@127.0.0.1:9"
CLEAN = f"task,to,member id,date of service\nclaim,{TO},XK4471902,2026-11-23\n"


@pytest.fixture
def run(library, tmp_path):
    write_config_folder(tmp_path, demo=True)
    return lambda *words: CliRunner().invoke(main, ["--config", str(tmp_path), *map(str, words)])


def tasks(run):
    return json.loads(run("outbound", "list", "--json").stdout)


def test_a_task_is_queued_exported_and_cancelled(run):
    queued = run(
        "dial", "--task", "Records", "--to", TO, "--patient", "demo-ruth", "--office", "=1+1"
    )
    assert "No daemon is running" in queued.stderr
    (row,) = csv.DictReader(io.StringIO(run("outbound", "list", "--csv").stdout))
    assert (row["task"], row["state"], row["office"]) == ("records", "waiting", "'=1+1")
    assert [run("outbound", "cancel", row["id"]).exit_code for _ in range(2)] == [0, 1]
    assert "cancelled" in run("outbound", "show", row["id"]).stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--task", "record", "--to", TO], "Did you mean records?"),
        (["--task", "records", "--to", TO], "needs a patient"),
        (["--task", "records", "--to", TO, "--patient", "nobody"], "No patient"),
        (["--task", "claim", "--to", TO, "--npi", "1234567890"], "not an NPI"),
        (["--task", "claim", "--to", TO, "--service-date", "March"], "not a date"),
        (["--task", "hold", "--to", "sip:1@192.0.2.1"], "outbound.hosts"),
        (["--task", "hold", "--to", TO, "--staff", "sip:911@127.0.0.1"], "emergency"),
    ],
)
def test_bad_input_is_named_and_queues_nothing(run, words, message):
    refused = run("dial", *words)
    assert refused.exit_code == 2
    assert message in refused.stderr
    assert tasks(run) == []


def test_a_blocked_number_is_refused_however_it_is_written(run):
    run("outbound", "block", "+1 (202) 555-0142")
    assert "do-not-call" in run("dial", "--task", "hold", "--to", TO).stderr
    run("outbound", "unblock", TO)
    assert run("dial", "--task", "hold", "--to", TO).exit_code == 0


def test_a_file_as_an_office_saves_it_is_the_same_and_is_queued_once(run, tmp_path):
    (clean := tmp_path / "clean.csv").write_text(CLEAN)
    saved = f"Claims to chase\r\n\r\nDOS;Phone;Member #\r\n11/23/2026; {TO} ;XK4471902\r\n;;\r\n"
    (messy := tmp_path / "messy.csv").write_text(saved, encoding="utf-8-sig")
    assert run("dial", messy, "--task", "CLAIM STATUS").exit_code == 0
    assert "in the queue already: 1" in run("dial", clean).stderr
    assert [task["inputs"]["service_date"] for task in tasks(run)] == ["2026-11-23"]


def test_one_bad_row_stops_a_file(run, tmp_path):
    (file := tmp_path / "calls.csv").write_text(f"{CLEAN}claim,{TO},XK1234,03/04/2026\n")
    refused = run("dial", file)
    assert "calls.csv: line 3: '03/04/2026' could be month or day first" in refused.stderr
    assert (refused.exit_code, tasks(run)) == (2, [])


def test_analyze_tells_what_is_on_the_line(run, tmp_path):
    music = next(hold_music())
    prompts = recorded_prompts()
    parts = [
        ringback(),
        speech("For billing, press one. For medical records, press two."),
        music[20 * RATE : 24 * RATE],
        speech("Your call is important to us.", "slt"),
        music[24 * RATE : 28 * RATE],
        speech("Hello, this is Dana, how can I help you?", "awb"),
        silence(4),
        prompts["vm-intro"],
        prompts["beep"],
    ]
    file = save_wav(tmp_path / "call.wav", np.concatenate(parts))
    found = json.loads(run("analyze", file, "--only", "line", "--json").stdout)
    kinds = [segment["kind"] for segment in found["line"] if segment["kind"] != "silence"]
    assert list(found) == ["line"]
    assert kinds == ["ringing", "menu", "hold", "human", "voicemail", "beep"]
    assert [s["end"] for s in found["line"][:-1]] == [s["start"] for s in found["line"][1:]]
