"""An emergency that nobody takes, on a box whose disk is full."""

import pytest

from tests.support import sipp
from tests.support.clinic import Clinic, alerts
from tests.support.disk import small_disk
from tests.support.sipp import until
from tests.support.webhook import receiving

pytestmark = pytest.mark.usefixtures("library")


def test_with_the_disk_full_an_alert_outlives_a_restart_is_posted_and_rings_the_nurse(tmp_path):
    with receiving(503) as webhook, small_disk(tmp_path / "disk") as disk:
        settings = {"alerts.webhook_url": webhook.url, "state.dir": str(disk.path / "state")}
        clinic = Clinic(tmp_path, settings | {"triage.mode": "refer", "escalation.ring": True})
        clinic.state = disk.path / "state"
        clinic.environment["TMPDIR"] = str(disk.path)
        with clinic:
            disk.fill()
            caller = clinic.refers_an_emergency()
            until(lambda: {"emergency", "handoff"} <= {b["kind"] for b in webhook.bodies}, "posts")
            until(lambda: clinic.metric("clinicline_alerts_undelivered") >= 1, "the metric")
            clinic.process.terminate()
            assert clinic.process.wait(30) == 0
        disk.fill()
        webhook.status = 200
        clinic.environment["CLINICLINE_ESCALATION__EMERGENCY_MINUTES"] = "0.05"
        nurse = clinic.staff("nurse", sipp.ANSWERS)
        with clinic:
            assert caller.number not in nurse.wait_for("INVITE")
            until(lambda: abs(nurse.media.heard(0.5)).max(initial=0) > 1000, "the notice")
            nurse.media.press("1")
            until(lambda: clinic.metric('clinicline_pages_total{outcome="taken"}'), "the press")
            disk.make_room()
            call = clinic.record(
                caller, lambda call: call["outcome"] and call["alerts"][0]["acknowledged_by"]
            )
        alert = call["alerts"][0]
        assert (call["outcome"], alerts(call)[0]) == ("emergency_transfer", ("emergency", "heard"))
        assert alert["acknowledged_by"].startswith("sip:nurse@")
        keys = [headers["Idempotency-Key"] for status, headers, _ in webhook.posts if status == 200]
        assert (keys.count(alert["id"]), bool(alert["delivered_at"])) == (1, True)
        assert "Traceback" not in clinic.log.read_text()
