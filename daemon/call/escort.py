"""Sees one caller to a person, through as many transfers as it takes."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from clinicline.daemon.call.admission import Arrival
from clinicline.daemon.call.context import Context
from clinicline.daemon.call.handoff import Handoff
from clinicline.daemon.call.journal import Journal
from clinicline.daemon.call.routes import Routes
from clinicline.daemon.call.transfer import Plan, Purpose, Result, State
from clinicline.daemon.call.watch import Watch
from clinicline.daemon.dialogue.summary import briefing, summary
from clinicline.daemon.telephony.leg import Leg
from clinicline.daemon.telephony.party import Party
from clinicline.daemon.triage.schema import Level, Rule
from clinicline.dsp.audio import RATE, ringback, silence

_RINGBACK = np.tile(ringback(), 2)
_DESK_DECIDES_S = 10
_AFTER_EVERY_REPLY = 2


class Escort:
    def __init__(
        self, caller: Party, arrival: Arrival, context: Context, journal: Journal, watch: Watch
    ) -> None:
        # A patient's own phone cannot be asked to transfer itself.
        self._only_bridges = bool(journal.state.placed)
        may_refer = arrival is Arrival.NEW and not self._only_bridges
        self.routes = Routes(context.snapshot.settings, journal.started_at, may_refer=may_refer)
        self.handoff: Handoff | None = None
        self.emergency: Rule | None = None
        self._caller = caller
        self._context = context
        self._journal = journal
        self._watch = watch
        self._words = ""
        self.unanswered_words: Callable[[], str] = journal.latest_words
        self._desk_decides_by: float | None = None
        self._two_refers = self._was_joined = False

    @property
    def purpose(self) -> Purpose | None:
        return self.handoff.transfer.plan.purpose if self.handoff else None

    @property
    def state(self) -> State | None:
        return self.handoff.transfer.state if self.handoff else None

    @property
    def result(self) -> Result | None:
        result = self.handoff.transfer.result if self.handoff else None
        # The PBX's report may be about the REFER that this one overtook.
        return Result.UNKNOWN if self._two_refers and result is Result.REFERRED else result

    @property
    def is_with_a_person(self) -> bool:
        """Surely so: whatever answers at the desk may be a queue or voicemail."""
        if not self.handoff or self.state is not State.JOINED:
            return False
        return self.purpose is Purpose.EMERGENCY or self.handoff.is_a_person

    @property
    def is_taken(self) -> bool:
        at_console = self.handoff and self.handoff.is_with_console
        return bool(at_console) or self.state is State.JOINED

    def give_to(self, nurse: Leg, now: float) -> None:
        """If the nurse's browser is lost, the usual phones ring."""
        plan = self.routes.console(self.emergency.route if self.emergency else None)
        words = self._words or self._context.snapshot.script.flows.say["nurse_joins"]
        self.transfer(plan, words, now, "taken_over", nurse)

    def say(self, text: str, now: float, *, repeating: bool = False) -> None:
        pcm = self._context.audio[text]
        again = np.concatenate([_RINGBACK, pcm]) if repeating else None
        self._caller.playback.play(pcm, now, then_repeat=again)
        self._watch.agent_says(text, now, math.inf if repeating else now + len(pcm) / RATE)
        self._journal.said(text, now)

    def transfer(
        self, plan: Plan, words: str, now: float, reason: str, nurse: Leg | None = None
    ) -> None:
        """The transfer starts before anything that could fail."""
        earlier, self._words = self.handoff, words
        self._two_refers = self._two_refers or self.state is State.REFERRING
        plan = replace(plan, briefs=bool(self._context.services))
        self.handoff = Handoff(plan, self._caller, self._context, self._journal, nurse)
        self.handoff.start(now)
        if earlier:
            earlier.finish(Result.SUPERSEDED, now)
        self._keep_company(now)
        self._hand_off(self.handoff, reason)

    def _hand_off(self, handoff: Handoff, reason: str) -> None:
        note = summary(self._journal.state, reason)
        if (words := self.unanswered_words()) and words not in note["wants"]:
            note["wants"].append(words)
        self._journal.hand_off(note)
        if services := self._context.services:
            emergency = self.emergency.id if self.emergency else ""
            line = briefing(note, emergency, self._context.snapshot.script)
            handoff.briefing = services.speak(line, False, _AFTER_EVERY_REPLY)

    def _keep_company(self, now: float) -> None:
        if self._words:
            self.say(self._words, now, repeating=True)
        else:
            self._caller.playback.play(silence(0), now, then_repeat=_RINGBACK)

    def on_emergency(self, rule: Rule, now: float, *, refer: bool = True) -> None:
        self.emergency = rule
        words = self._context.snapshot.rulebook.say(rule, Level.emergency)
        if self.purpose is Purpose.EMERGENCY:
            self._words = words
            if self.state is not State.JOINED:
                self._keep_company(now)
        elif self.handoff and self.state is State.JOINED:
            if self._desk_decides_by is None:
                self._desk_decides_by = now + _DESK_DECIDES_S
                self.handoff.ask_to_keep(now)
        else:
            plan = self.routes.emergency(rule.route, refer=refer and not self._only_bridges)
            self.transfer(plan, words, now, "emergency")

    def tick(self, now: float) -> None:
        if not (handoff := self.handoff):
            return
        handoff.tick(now)
        if self._was_joined and self.state in (State.RESTING, State.RINGING):
            self._keep_company(now)
        self._was_joined = self.state is State.JOINED
        if self._desk_decides_by is None or not self.emergency or self._caller.closed:
            return
        if handoff.staff_pressed_1:
            self._desk_decides_by = None
            self._journal.note("kept_by_staff", now)
        elif now >= self._desk_decides_by or self.state is not State.JOINED:
            self._desk_decides_by = None
            handoff.finish(Result.SUPERSEDED, now)
            self.on_emergency(self.emergency, now)
