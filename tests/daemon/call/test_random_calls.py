"""A seeded random walk over one call's events."""

import random
import re

import pytest

from clinicline.daemon.telephony.leg import LegSignal
from clinicline.daemon.transfer.states import TransferResult, TransferState
from tests.support.virtual import FakeLeg

SEEDS = range(30)
# Each with a word of it that no phrase of ours holds, so that echo removal leaves it.
FINDINGS = {
    "my husband took too many of his pills": "pills",
    "I feel like a burden and I can't go on": "burden",
    "my chest feels a bit funny": "funny",
    "a fever of 104": "104",
    "this is the lab with a critical result": "critical",
}
PLAIN = ["hello", "yes", "no", "I need a refill"]
TO_STAFF = "my password is swordfish"
ON_HOLD = "ask about our marmalade"
EVENTS = (
    ["finding"] * 4 + ["plain", "key", "key", "wait", "wait", "answer", "answer", "answer"]
    + ["press_1", "leave", "lost", "hold", "refer", "refer", "stall", "secret", "take_over"]
)  # fmt: skip


class Walk:
    def __init__(self, as_shipped, seed):
        rng = random.Random(seed)
        self.random = rng
        self.clinic = as_shipped(mode := rng.choice(["bridge", "bridge", "refer"]))
        self.leg = self.clinic.ring(number=rng.choice(["2025550123"] * 4 + [""]))
        (self.session,) = self.clinic.board.sessions
        self.story = [mode]
        self.faults = set()
        self.owed = []
        self.browsers = []
        self.sounded_at = 0
        self.written = 0
        if rng.random() < 0.5:
            self.story.append("key 0")
            self.leg.key("0")
            self.wait(1.3)

    def wait(self, seconds):
        clinic = self.clinic
        session = self.session
        for _ in range(round(seconds / 0.02)):
            clinic.wait(0.02)
            if len(self.leg.written) > self.written or session.caller.held_since is not None:
                self.written = len(self.leg.written)
                self.sounded_at = clinic.now
            if session.is_connected and clinic.now - self.sounded_at > 25:
                self.faults.add("left in silence")

    def say(self, text):
        self.story.append(repr(text))
        self.leg.say(text)
        while self.leg.talking and self.session.is_connected:
            self.wait(0.02)

    def step(self):
        rng = self.random
        clinic = self.clinic
        leg = self.leg
        session = self.session
        transfers = session.transfers
        event = rng.choice(EVENTS)
        staff = (
            transfers.handoff.staff.leg if transfers.handoff and transfers.handoff.staff else None
        )
        if event == "finding":
            words = rng.choice(list(FINDINGS))
            was_taken = transfers.is_with_a_person
            self.say(words)
            if not was_taken and session.is_connected:
                self.owed.append(FINDINGS[words])
        elif event == "plain":
            self.say(rng.choice(PLAIN))
        elif event == "key":
            leg.key(key := rng.choice("0129"))
            self.story.append(f"key {key}")
        elif event == "wait":
            self.story.append(f"wait {(seconds := rng.choice([3, 8, 12, 30]))}")
            self.wait(seconds)
        elif event == "hold":
            self.story.append("hold")
            leg.signal(LegSignal.HELD)
            self.wait(0.1)
            self.say(ON_HOLD)
            self.wait(rng.choice([0.5, 6]))
            leg.signal(LegSignal.RESUMED)
        elif event == "refer" and transfers.state is TransferState.REFERRING:
            signal = rng.choice(
                [LegSignal.REFER_REFUSED, LegSignal.REFER_FAILED, LegSignal.REFER_SUCCEEDED]
            )
            self.story.append(signal.name)
            leg.signal(signal)
            if signal is LegSignal.REFER_FAILED and rng.random() < 0.5:
                self.story.append("3 s of no audio")
                leg.sends_audio = False
                self.wait(3)
                leg.sends_audio = True
        elif event == "stall":
            self.story.append("stall")
            clinic.workers_answer = False
            self.say("hello there")
            self.wait(3)
            clinic.workers_answer = True
        elif event == "secret" and transfers.state is TransferState.JOINED:
            self.wait(1.7)
            if (
                transfers.state is TransferState.JOINED
                and not session.responder.has_unfinished_business
            ):
                self.say(TO_STAFF)
                self.wait(1.7)
        elif event == "take_over" and not session.cannot_be_taken_over:
            self.story.append("take over")
            self.browsers.append(FakeLeg())
            session.take_over(self.browsers[-1], "nurse", clinic.now)
        elif staff and event in ("answer", "press_1", "leave", "lost"):
            self.story.append(f"staff {event}")
            if event == "press_1":
                staff.key("1")
            else:
                signals = {"leave": [LegSignal.CLOSED], "lost": [LegSignal.LOST, LegSignal.CLOSED]}
                staff.signal(*signals.get(event, [LegSignal.ANSWERED]))
        else:
            return
        self.story.append(f"({(pause := rng.choice([0.1, 0.5, 2, 2]))})")
        self.wait(pause)

    def run(self):
        session = self.session
        for _ in range(self.random.randint(3, 16)):
            if session.is_connected:
                self.step()
        self.we_hung_up = not session.is_connected
        self.leg.signal(LegSignal.CLOSED)
        for _ in range(25):
            if not session.outcome:
                self.wait(1)
        self.check()
        return self

    def check(self):
        clinic = self.clinic
        session = self.session
        faults = self.faults
        alerts = clinic.latest_alerts
        transfers = session.transfers
        everything = " ".join(record.model_dump_json() for record in clinic.records)
        handoff = transfers.handoff
        reached = handoff and handoff.is_a_person and transfers.result is TransferResult.BRIDGED
        denied = any(e["type"] == "answer" and e["answer"] == "no" for e in clinic.call.events)
        is_grave = session.responder.emergency or session.responder.is_urgent
        checks = {
            "never ended": not session.outcome,
            "an exception": session._driver.has_faulted,
            "a staff leg left up": any(not x.hung_up for x in clinic.dialled + self.browsers),
            "words to staff kept": "swordfish" in everything,
            "hold audio kept": "marmalade" in everything,
            "two emergency alerts": sum(a.kind == "emergency" for a in alerts) > 1,
            "the same alert twice": len({(a.kind, a.reason, a.words) for a in alerts})
            < len(alerts),
            "grave, and no alert says so": is_grave
            and not reached
            and not any(a.rule for a in alerts),
            "referred, and not said to be unconfirmed": is_grave
            and transfers.result in (TransferResult.REFERRED, TransferResult.UNKNOWN)
            and not any(a.rule and a.details.get("advice") for a in alerts),
            "hung up on an emergency": self.we_hung_up
            and session.responder.emergency
            and transfers.result
            not in (TransferResult.REFERRED, TransferResult.UNKNOWN, TransferResult.BRIDGED),
        }
        faults |= {name for name, holds in checks.items() if holds}
        alerted = " ".join(alert.words for alert in alerts)
        for word in self.owed:
            is_answered = denied and word in ("burden", "funny")
            # An emergency's alert will do for anything lesser that was said besides.
            is_outranked = word != "pills" and any(a.kind == "emergency" for a in alerts)
            if not (reached or is_answered or is_outranked or re.search(word, alerted)):
                faults.add(f"{word!r} is in no alert")


@pytest.mark.parametrize("seed", SEEDS)
def test_whatever_happens_no_finding_is_lost_and_nothing_private_is_kept(as_shipped, seed):
    walk = Walk(as_shipped, seed).run()
    alerts = [(a.kind, a.reason, a.words) for a in walk.clinic.latest_alerts]
    assert not walk.faults, f"{' '.join(walk.story)} => {alerts}"
