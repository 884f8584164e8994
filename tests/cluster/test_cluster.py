"""Kamailio in front of two daemons that share PostgreSQL."""

import contextlib
import os
import signal

import pytest

from clinicline.daemon.store.outbox import OutboxAction
from clinicline.dsp.audio import silence
from tests.support import sipp
from tests.support.audio import speech
from tests.support.clinic import REFERRED, Clinic, alerts, words
from tests.support.servers import Postgres, kamailio
from tests.support.sipp import until
from tests.support.webhook import receiving

STAYS = (sipp.dials(), sipp.CUE, sipp.HANGS_UP)


class Cluster:
    def __init__(self, stack, folders):
        self.postgres = stack.enter_context(contextlib.closing(Postgres()))
        self.postgres.start()
        self.pager = stack.enter_context(receiving(200))
        settings = {"store.url": self.postgres.new_database(), "alerts.webhook_url": self.pager.url}
        self.pharmacy = stack.enter_context(receiving(503))
        settings |= {"pharmacy.webhook_url": self.pharmacy.url}
        settings |= {"calls.capacity": 2}
        self.nodes = [
            stack.enter_context(Clinic(folders.mktemp("node"), settings, flows=True))
            for _ in range(2)
        ]
        addresses = [node.sip for node in self.nodes]
        self.proxy = stack.enter_context(kamailio(folders.mktemp("proxy"), addresses))
        self.clinic = self.nodes[0]

    def caller(self, *steps):
        return self.clinic.caller(*steps, to=self.proxy)

    def emergency(self):
        return self.clinic.refers_an_emergency(to=self.proxy)

    def queues(self):
        token = {"Authorization": f"Bearer {self.clinic.credential('token')}"}
        found = (node.get("/api/queue", headers=token).json() for node in self.nodes)
        return [{item["call_id"] for item in queue} for queue in found]

    @property
    def active(self):
        return [node.status()["calls"]["active"] for node in self.nodes]


@pytest.fixture(scope="module")
def running(library, tmp_path_factory):
    with contextlib.ExitStack() as stack:
        yield Cluster(stack, tmp_path_factory)


@pytest.fixture
def cluster(running):
    yield running
    running.clinic.falls_idle()


def test_calls_are_spread_and_when_every_node_is_full_the_pbx_gets_486(cluster):
    callers = [cluster.caller(*STAYS) for _ in range(2)]
    until(lambda: cluster.active == [1, 1], "a call on each node")
    callers += [cluster.caller(*STAYS) for _ in range(2)]
    until(lambda: cluster.active == [2, 2], "both nodes to be full")
    cluster.caller(sipp.is_refused()).finish()
    for caller in callers:
        caller.cue()
        caller.finish()


def test_each_nodes_refer_crosses_the_proxy_and_both_consoles_show_one_queue(cluster):
    callers = [cluster.emergency(), cluster.emergency()]
    calls = [cluster.clinic.record(caller) for caller in callers]
    for caller, call in zip(callers, calls, strict=True):
        assert f"Via: SIP/2.0/UDP {cluster.proxy}" in caller.wait_for("REFER")
        assert call["transfer"] == "referred"
    assert [node.emergencies() for node in cluster.nodes] == [1, 1]
    first, second = cluster.queues()
    assert first == second >= {call["id"] for call in calls}
    assert cluster.clinic.metric("clinicline_nodes_alive") == 2


def test_callers_on_two_nodes_who_are_offered_one_slot_do_not_both_get_it(cluster):
    clinic = cluster.clinic
    born = {"James Carter": "07021961", "William Turner": "01221950"}
    opening = "My name is {}. I want to book a check up next Tuesday."
    callers = [cluster.caller(*STAYS) for _ in born]
    # In step, because whoever is kept waiting is passed to staff.
    # They speak in turn, because both nodes' recognisers share this machine.
    for place, (caller, name) in enumerate(zip(callers, born, strict=True)):
        caller.media.say(silence(0.1 + 5 * place))
        caller.media.say(speech(opening.format(name)))
    for question, answers in (("date of birth", born.values()), ("is that right", "11")):
        for caller, keys in zip(callers, answers, strict=True):
            clinic.hears(caller, question)
            for key in keys:
                caller.media.press(key)
    for caller in callers:
        clinic.hears(caller, "shall i book the first one")
    assert cluster.active == [1, 1]
    offers = {clinic.record(caller, bool)["transcript"][-1]["text"] for caller in callers}
    assert len({offer.rpartition("Tuesday")[2] for offer in offers}) == 1, offers
    for caller in callers:
        caller.media.press("1")

    def has_heard_back(call):
        said = words(call, "agent")
        return "you are booked" in said or "just been taken" in said

    said = [words(clinic.record(caller, has_heard_back), "agent") for caller in callers]
    assert sorted("you are booked" in each for each in said) == [False, True]
    for caller in callers:
        caller.cue()
        caller.finish()


def test_with_the_database_down_an_emergency_is_transferred_and_its_alert_is_posted(cluster):
    cluster.postgres.stop()
    try:
        caller = cluster.emergency()
        bodies = cluster.pager.bodies
        until(lambda: caller.number in [body.get("caller") for body in bodies], "the alert")
    finally:
        cluster.postgres.start()
    assert alerts(cluster.clinic.record(caller)) == REFERRED


def test_when_a_node_dies_the_other_takes_its_calls_call_backs_and_actions(cluster):
    survivor, doomed = cluster.nodes
    pharmacy = cluster.pharmacy
    call_id = survivor.record(cluster.emergency())["id"]
    with survivor.store() as store:
        # Frozen, the survivor cannot be the one that starts the action.
        (office,) = survivor.pids("office")
        with store.engine.begin():
            os.kill(office, signal.SIGSTOP)
        store.outbox.add(OutboxAction("refill", call_id, "pharmacy", {}))
        until(lambda: pharmacy.posts, "the first attempt")
        os.kill(office, signal.SIGCONT)
        cut_off = survivor.caller(*STAYS, to=doomed.sip)
        survivor.after(cut_off, "answered")
        for pid in (doomed.process.pid, *doomed.pids("office")):
            os.kill(pid, signal.SIGKILL)
        pharmacy.status = 200
        for _ in range(2):
            cluster.emergency()
        call = survivor.record(cut_off)
        assert (call["outcome"], alerts(call)) == ("interrupted", [("call_back", "interrupted")])
        until(lambda: store.outbox.action("refill")["state"] == "done", "the action", 90)
        assert [status for status, _, _ in pharmacy.posts].count(200) == 1
