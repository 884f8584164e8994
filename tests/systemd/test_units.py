import subprocess

import pytest

from clinicline.daemon.app.systemd import SystemdNotifier
from clinicline.daemon.settings.schema import load_settings
from clinicline.systemd import UNITS
from clinicline.tools.admin import installer
from tests.support.audio import needs


def analyze(*arguments):
    needs("systemd-analyze")
    done = subprocess.run(["systemd-analyze", *arguments], capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def test_the_service_is_exposed_no_more_than_2_5():
    (unit,) = (unit for unit in UNITS if unit.name == "clinicline.service")
    status, report = analyze("security", "--offline=true", "--threshold=25", unit)
    assert status == 0, report


def test_systemd_knows_every_key(tmp_path):
    for unit in UNITS:
        text = unit.read_text().replace("/usr/local/bin/clinicline", "/bin/true")
        (tmp_path / unit.name).write_text(text)
    assert "clinicline" not in analyze("verify", *tmp_path.iterdir())[1]


@pytest.mark.parametrize(
    ("can_hear", "calls", "is_fed"), [(True, 0, True), (False, 0, False), (False, 1, True)]
)
def test_a_line_that_stays_deaf_is_restarted_but_not_under_a_caller(can_hear, calls, is_fed):
    manager = SystemdNotifier()
    told = []
    manager.tell = lambda *facts: told.append("WATCHDOG=1" in facts)
    for now in (0, 60, 120):
        manager.tick(now, can_hear=can_hear, calls=calls, draining=False)
    assert told == [True, True, is_fed]


def test_the_installers_answers_go_into_the_config_and_a_bad_one_leaves_none(tmp_path, monkeypatch):
    monkeypatch.setattr(installer, "CONFIG", folder := tmp_path / "etc")
    with pytest.raises(installer.InstallError, match=r"^sip\.listen: "):
        installer.write_config({"sip.listen": "5060"})
    assert list(tmp_path.iterdir()) == []
    targets = ("sip:a@127.0.0.1", "sip:b@127.0.0.1")
    installer.write_config({"sip.listen": "127.0.0.2:5060", "triage.emergency_targets": targets})
    settings = load_settings(folder)
    assert (settings.sip.listen, settings.triage.emergency_targets) == ("127.0.0.2:5060", targets)
    assert (settings.http.listen, settings.state.dir.name) == ("127.0.0.1:8080", "clinicline")
