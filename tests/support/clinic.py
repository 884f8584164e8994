"""A real daemon, with SIPp phones around it."""

import contextlib
import re
import subprocess
import sys
from importlib.util import find_spec

import httpx
import pytest

from clinicline.daemon.settings.schema import Settings
from clinicline.daemon.settings.speech import AsrSettings
from clinicline.daemon.store.accounts import AccountError, Accounts
from clinicline.daemon.store.store import Store
from clinicline.tools.admin.config_folder import write_config_folder
from clinicline.tools.sim.local_daemon import NO_FLOWS, LocalDaemon
from clinicline.tools.sim.ports import free_port
from tests.support import post_mortem
from tests.support.audio import needs, speech
from tests.support.rtp import PCMU, Media
from tests.support.shares import ON_A_CALL, STARTING, set_share
from tests.support.sipp import TRANSFERS, Sipp, dials, until

CHEST_PAIN = "I have a heavy pressure in my chest and I would like an appointment next week."
ROUTINE = "I would like to book a check up for next week."
REFERRED = [("emergency", "heard"), ("call_back", "transfer_unknown")]
BOTH_MODELS = {"asr.second_model": AsrSettings().second_model}
# Two daemons that each run both models can starve each other, so one worker runs all such files.
RUNS_BOTH_MODELS = pytest.mark.xdist_group("both_models")
LIGHTER = {
    "calls.capacity": 8,
    "escalation.ring": False,
    "asr.workers": 1,
    "asr.partial_every_ms": 500,
    "asr.second_model": "",
}
ENGINES = ("baresip", "pjsip")


class Clinic(LocalDaemon):
    """`as_shipped` is what plain `init` writes, with only the addresses filled in. Otherwise it is
    the demo clinic with lighter recognition, because two daemons share the machine."""

    def __init__(self, folder, settings=None, flows=False, as_shipped=False):
        needs("sipp")
        settings = settings or {}
        self.settings = settings
        if settings.get("sip.engine") == "pjsip" and not find_spec("pjsua2"):
            pytest.skip("pjsua2 is not installed")
        self.ports = {name: free_port() for name in ("nurse", "oncall", "desk")}
        targets = {name: f"sip:{name}@127.0.0.1:{port}" for name, port in self.ports.items()}
        routes = {
            "triage.emergency_targets": [targets["nurse"], targets["oncall"]],
            "triage.nurse_target": targets["nurse"],
            "desk.staff_target": targets["desk"],
        }
        self._is_as_shipped = as_shipped
        if as_shipped:
            write_config_folder(folder, demo=False)
        else:
            routes |= LIGHTER if flows else LIGHTER | NO_FLOWS
        super().__init__(folder, "127.0.0.1:9", routes | settings)
        self._numbers = (f"20255501{last:02}" for last in range(99, 0, -1))
        self._phones = []

    def launch(self):
        super().launch(own_session=True)
        set_share(self.process.pid, STARTING)

    def __enter__(self):
        set_share(super().__enter__().process.pid, ON_A_CALL)
        post_mortem.CLINICS.append(self)
        return self

    def phone(self, *steps, **options):
        way = {"via": self.settings.get("sip.transport", "udp")}
        way |= {"tls": self.settings.get("sip.tls_ca")}
        self._phones.append(Sipp(self.folder, steps, **way | options))
        return self._phones[-1]

    def caller(self, *steps, codec=PCMU, number=None, to=None):
        media = Media(codec, self.settings.get("sip.srtp"))
        number = number or next(self._numbers)
        return self.phone(*steps, to=to or self.sip, media=media, number=number)

    def staff(self, name, *steps, calls=1, **options):
        media = Media(srtp=self.settings.get("sip.srtp"))
        return self.phone(*steps, port=self.ports[name], media=media, calls=calls, **options)

    def far_end(self, *steps, task="hold"):
        """An office that the daemon is asked to ring."""
        port = free_port()
        number = next(self._numbers)
        office = self.phone(*steps, port=port, media=Media(), number=f"202-555-{number[-4:]}")
        body = {"task": task, "to": f"sip:{number}@127.0.0.1:{port}"}
        token = {"Authorization": f"Bearer {self.credential('token')}"}
        url = f"http://{self.http}/api/outbound"
        httpx.post(url, json=body, headers=token, trust_env=False, timeout=40).raise_for_status()
        return office

    def store(self):
        url = {"url": self.settings.get("store.url", "")}
        return contextlib.closing(Store(self.state, Settings(store=url)))

    def falls_idle(self):
        self.put_phones_away()
        until(lambda: self.status()["calls"]["active"] == 0, "the line to be free")
        # One test's emergency must not ring the next test's nurse.
        if self._is_as_shipped:
            with self.store() as store:
                for alert in store.alerts():
                    store.acknowledge(alert["id"], "joy")

    def refers_an_emergency(self, **options):
        caller = self.caller(dials(), TRANSFERS, **options)
        caller.media.say(speech(CHEST_PAIN))
        assert "sip:nurse@" in caller.wait_for("REFER")
        caller.finish()
        return caller

    def put_phones_away(self):
        while self._phones:
            phone = self._phones.pop()
            phone.close()
            phone.end_its_call()

    def __exit__(self, *_):
        if self in post_mortem.CLINICS:
            post_mortem.CLINICS.remove(self)
        self.put_phones_away()
        super().__exit__()

    def record(self, caller, condition=lambda call: call["outcome"]):
        """The caller's latest call, once it meets the condition."""

        def find():
            calls = [call for call in store.calls(None) if call["caller"] == caller.number]
            return calls and condition(call := store.call(calls[0]["id"])) and call

        with self.store() as store:
            return until(find, "the call's record")

    def after(self, caller, event):
        return self.record(caller, lambda call: event in happenings(call))

    def hears(self, caller, text):
        """Until the assistant has said it, and fallen silent."""
        self.record(caller, lambda call: text in words(call, "agent"))
        until(lambda: abs(caller.media.heard(0.6)).max() < 50, "the assistant to finish")

    def verified(self, opening, birth_date, steps=None, voice="rms", **options):
        caller = self.caller(*(steps or (dials(), TRANSFERS)), **options)
        caller.media.say(speech(opening, voice))
        self.hears(caller, "date of birth")
        for key in birth_date:
            caller.media.press(key)
        self.hears(caller, "is that right")
        caller.media.press("1")
        return caller

    def pids(self, kind):
        return [worker["pid"] for worker in self.status()["workers"] if worker["kind"] == kind]

    def get(self, route, **options):
        return httpx.get(f"http://{self.http}{route}", trust_env=False, **options)

    def credential(self, kind, name="joy"):
        with self.store() as store:
            accounts = Accounts(store.engine)
            with contextlib.suppress(AccountError):
                accounts.add(name, "nurse", None)
            return accounts.issue(name, kind)

    def metric(self, series):
        found = re.search(rf"^{re.escape(series)} (\S+)$", self.get("/metrics").text, re.M)
        return float(found[1]) if found else 0

    def command(self, *arguments, input=""):
        command = [
            sys.executable,
            "-m",
            "clinicline.tools.cli",
            "--config",
            self.folder,
            *arguments,
        ]
        return subprocess.run(
            command, env=self.environment, capture_output=True, text=True, timeout=120, input=input
        )


def happenings(call):
    return [event["type"] for event in call["events"]]


def alerts(call):
    return [(alert["kind"], alert["reason"]) for alert in call["alerts"]]


def words(call, speaker="caller"):
    return " ".join(
        line["text"] for line in call["transcript"] if line["speaker"] == speaker
    ).lower()
