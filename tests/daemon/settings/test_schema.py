import re

import pytest

from clinicline.config import ConfigError
from clinicline.daemon.settings.schema import load_settings
from clinicline.daemon.settings.snapshot import load_runnable, load_snapshot
from clinicline.tools.admin.config_folder import write_config_folder


@pytest.fixture
def folder(tmp_path):
    write_config_folder(tmp_path, demo=True)
    return tmp_path


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("clinicline.toml", "mode =", "mdoe =", "triage.mdoe: unknown key. Did you mean mode?"),
        ("clinicline.toml", '"refer"', '"warm"', "triage.mode: Input should be 'refer' or"),
        ("clinicline.toml", '"refer"', "refer", "line 17"),
        ("clinicline.toml", '"127.0.0.1:5060"', '"5060"', "sip.listen: '5060' is not an IP"),
        ("clinicline.toml", "sip:oncall", "oncall", "triage.emergency_targets[2]: "),
        ("clinicline.toml", "sip:desk@", "sip:desk\\r\\nX: 1@", "desk.staff_target: "),
        ("clinicline.toml", "staff_target", "# staff_target", "desk.staff_target: empty"),
        ("clinicline.toml", "[desk]", 'routes.sucide = ["sip:a@b"]\n[desk]', "Use one of"),
        ("clinicline.toml", "sip:desk@", "sips:desk@", "needs tls"),
        ("clinicline.toml", ":5070", ":99999", "impossible port"),
        ("clinicline.toml", 'mon = "8-17"', 'mon = "7-9"', "clinic.hours.mon: '7-9' does not"),
        ("schedule.toml", '"8-17"', '"1:00-5:00"', "provider.miller.hours.mon: '1:00-5:00' does"),
        ("clinicline.toml", "hours =", 'timezone = "Mars"\nhours =', "not a time zone"),
        ("clinicline.toml", '"Maple Street Clinic"', '" - "', "clinic.name: empty"),
        ("clinicline.toml", "call_back =", "# call_back =", "outbound.call_back: empty"),
        ("phrases.toml", '"{clinic},', '"{name},', "greeting: {name} stands for"),
    ],
)
def test_a_bad_config_names_the_file_the_key_and_the_fix(folder, file, old, new, message):
    edit(folder / file, old, new)
    with pytest.raises(ConfigError) as error:
        load_runnable(folder)
    assert str(error.value).startswith(str(folder / file))
    assert message in str(error.value)


def test_the_environment_overrides_the_file_and_is_named_when_wrong(folder, monkeypatch):
    monkeypatch.setenv("CLINICLINE_TRIAGE__EMERGENCY_TARGETS", '["sip:a@pbx"]')
    triage = load_settings(folder).triage
    assert (triage.emergency_targets, triage.mode) == (("sip:a@pbx",), "refer")
    monkeypatch.setenv("CLINICLINE_CALLS__CAPACITY", "0")
    with pytest.raises(ConfigError, match=r"^CLINICLINE_CALLS__CAPACITY: calls\.capacity"):
        load_settings(folder)


def test_plain_init_bridges_with_press_1_and_will_not_run_without_targets(tmp_path):
    write_config_folder(tmp_path, demo=False)
    triage = load_settings(tmp_path).triage
    assert (triage.mode, triage.press_to_accept) == ("bridge", True)
    with pytest.raises(ConfigError, match=r"triage\.emergency_targets: empty"):
        load_runnable(tmp_path)


def test_the_digest_follows_the_words_and_not_the_comments(folder):
    before = load_snapshot(folder).digest
    edit(folder / "phrases.toml", "# The caller has", "# Someone has")
    assert load_snapshot(folder).digest == before
    edit(folder / "phrases.toml", "Are you there?", "Hello?")
    assert load_snapshot(folder).digest != before


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('allow = ["192.0.2.1"]', 'need engine = "pjsip"'),
        ('engine = "PJSIP"\nallow = ["pbx"]', "sip.allow[1]: 'pbx' is not an IP address"),
        ('transport = "TLS"', "name a tls_certificate"),
    ],
)
def test_sip_settings_that_cannot_work_are_refused_before_the_start(folder, keys, message):
    edit(folder / "clinicline.toml", "[sip]", f"[sip]\n{keys}")
    with pytest.raises(ConfigError, match=re.escape(message)):
        load_runnable(folder)


def test_a_secret_sets_its_key_and_a_bad_one_is_named_and_not_shown(folder):
    (secrets := folder / "secrets").mkdir(exist_ok=True)
    (secrets / "SIP.Password").write_bytes(b"open sesame\r\n")
    (secrets / "sip.password~").write_text("an editor's copy")
    assert load_settings(folder).sip.password.get_secret_value() == "open sesame"
    (secrets / "store.url").write_text("mysql://clinic:sesame@db/clinic")
    with pytest.raises(ConfigError, match=r"secrets/store\.url: ") as error:
        load_settings(folder)
    assert "sesame" not in str(error.value)
