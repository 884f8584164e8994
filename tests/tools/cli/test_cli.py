import json

import pytest
from click.testing import CliRunner

from clinicline.dsp import dtmf
from clinicline.dsp.audio import RATE, resample, to_pcm, to_wave
from clinicline.tools.cli import main
from tests.support.audio import save_wav, speech


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch, library):
    monkeypatch.chdir(tmp_path)


def run(*arguments, stdin=None):
    return CliRunner().invoke(main, list(map(str, arguments)), stdin, catch_exceptions=False)


def test_init_overwrites_nothing(tmp_path):
    assert run("init", "clinic", "--demo").exit_code == 0
    (tmp_path / "clinic" / "rules.toml").write_text("ours")
    assert run("init", "clinic").exit_code == 2
    assert (tmp_path / "clinic" / "rules.toml").read_text() == "ours"


def test_a_new_clinic_has_no_calls_and_no_daemon():
    run("init", "clinic", "--demo")
    assert run("--config", "clinic", "calls", "list", "--json").stdout == "[]\n"
    assert run("calls", "show", "abc", "--config", "clinic").exit_code == 2
    status = run("status", "--json", "--config", "clinic")
    assert (status.exit_code, status.stdout) == (1, "")


def test_analyze_reads_keys_from_a_stereo_recording_at_another_rate(tmp_path):
    pcm = to_pcm(resample(to_wave(dtmf.generate("12#")), RATE, 44100))
    file = save_wav(tmp_path / "keys.wav", pcm, 44100, channels=2)
    assert json.loads(run("analyze", file, "--only", "dtmf", "--json").stdout) == {"dtmf": "12#"}


@pytest.mark.parametrize("content", [b"", b"not audio", b"RIFF\0\0\0\0WAVE", None])
def test_analyze_names_a_file_that_is_not_audio(tmp_path, content):
    if content is not None:
        (tmp_path / "bad.wav").write_bytes(content)
    result = run("analyze", "bad.wav", "--json")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "bad.wav: " in result.stderr


def test_triage_check_gives_one_row_for_each_kind_of_row(tmp_path):
    save_wav(tmp_path / "a.wav", speech("My son is having a seizure"))
    rows = [{"text": "a refill"}, {"turns": ["this is a heart", "attack"]}, {"audio": "a.wav"}]
    result = run("triage", "check", "--jsonl", "-", stdin="\r\n\r\n".join(map(json.dumps, rows)))
    verdicts = list(map(json.loads, result.stdout.splitlines()))
    assert [(verdict["level"], verdict["rule"]) for verdict in verdicts] == [
        ("routine", None),
        ("emergency", "chest_pain"),
        ("emergency", "seizure"),
    ]
    assert verdicts[1]["evidence"].replace(".", "") == "heart attack"


@pytest.mark.parametrize(
    "row", ["chest pain", "[1]", "{}", '{"text": 5}', '{"audio": "none.wav"}', "[" * 9999]
)
def test_triage_check_names_the_line_that_is_wrong(tmp_path, row):
    (tmp_path / "rows.jsonl").write_text('{"text": "hello"}\n' + row)
    result = run("triage", "check", "--jsonl", "rows.jsonl")
    assert result.exit_code == 2
    assert "rows.jsonl, line 2: " in result.stderr


def test_triage_check_explains_a_sentence():
    said = run("triage", "check", "No chest pain, but I can't breathe").stdout
    assert said.startswith('emergency: rule breathing, on "can\'t breathe"')
    assert 'Sign chest_pain, denied: "chest pain"' in said


def test_triage_eval_gives_recall_false_alarms_and_each_miss(tmp_path):
    rows = [
        {"text": "he is not breathing", "level": "Emergency"},
        {"text": "I need a form", "label": "emergency"},
        {"text": "I have chest pain", "level": "routine"},
    ]
    (tmp_path / "cases.jsonl").write_text("\n".join(map(json.dumps, rows)))
    result = run("triage", "eval", "cases.jsonl", "--json")
    report = json.loads(result.stdout)
    assert (result.exit_code, report["groups"]["emergency"]["transferred"]) == (1, 0.5)
    assert [miss["place"] for miss in report["misses"]] == ["cases.jsonl, line 2"]
    assert [alarm["rule"] for alarm in report["false_alarms"]] == ["chest_pain"]


def test_the_rule_page_shows_a_review_until_the_rules_change(tmp_path, shipped):
    run("init", ".", "--demo")
    page = run("triage", "rules").stdout
    assert "no clinician has reviewed" in page
    assert all(f"### {rule.id}\n" in page for rule in shipped.rulebook.rules)
    run("triage", "review", "--by", 'Dr. "Zoë" Example')
    assert 'reviewed by Dr. "Zoë" Example' in run("triage", "rules").stdout
    rules = tmp_path / "rules.toml"
    rules.write_text(rules.read_text().replace("Hang up and call", "Please call"))
    assert "since they changed" in run("triage", "rules").stdout


def test_analyze_measures_and_draws_the_voice(tmp_path):
    file = save_wav(tmp_path / "a.wav", speech("I have a sore knee"))
    found = json.loads(run("analyze", file, "--plot", "voice.png", "--json").stdout)
    assert found["dtmf"] == ""
    assert 80 < found["stress"]["pitch_hz"] < 130
    assert (tmp_path / "voice.png").read_bytes().startswith(b"\x89PNG")
