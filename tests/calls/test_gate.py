"""The gate beside a running daemon, and over SIP."""

import json

from tests.support import sipp
from tests.support.clinic import Clinic, words
from tests.support.gate import Folder, keep_only


def test_callers_hear_only_what_is_promoted_and_a_call_keeps_its_version(library, tmp_path):
    def gate(*arguments):
        done = clinic.command("gate", *arguments, "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def call():
        caller = clinic.caller(sipp.dials(), sipp.CUE, sipp.HANGS_UP)
        record = clinic.record(caller, lambda call: words(call, "agent"))
        caller.cue()
        clinic.record(caller)
        return record["config_version"], words(record, "agent").split()[0]

    with Clinic(tmp_path) as clinic:
        keep_only(tmp_path, ["emergency_choking"])
        gate("run")
        assert gate("promote", "--by", "Pat") == {"version": 1, "loaded": True}
        held = clinic.caller(sipp.dials(), sipp.reinvites(2, "sendonly"), sipp.CUE, sipp.HANGS_UP)
        clinic.after(held, "held")
        phrases = tmp_path / "phrases.toml"
        phrases.write_text(
            phrases.read_text().replace('greeting = "', 'greeting = "Thanks for calling ')
        )
        assert "still hear version 1" in clinic.command("reload").stdout
        assert call() == (1, "maple")
        gate("run")
        assert gate("promote", "--by", "Pat") == {"version": 2, "loaded": True}
        assert (call(), clinic.metric("clinicline_config_version")) == ((2, "thanks"), 2)
        held.cue()
        assert clinic.record(held)["config_version"] == 1
        assert gate("rollback") == {"version": 1, "loaded": True}
        assert call() == (1, "maple")


def test_a_scenario_is_spoken_over_sip_and_its_transfer_is_timed(library, tmp_path):
    folder = Folder(tmp_path)
    voice = "en_US-ljspeech-medium"
    run = folder.json(
        "run", "emergency_over_the_greeting", "--audio", "--voice", voice, "--times", 1
    )
    (attempt,) = run["scenarios"][1]["attempts"]
    assert (run["mode"], attempt["outcome"]) == ("audio", "emergency_transfer")
    assert [f for f in attempt["failures"] if "routed after" not in f["detail"]] == []
    assert "refer" in [event["type"] for event in attempt["events"]]
