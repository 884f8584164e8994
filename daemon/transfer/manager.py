"""Holds a call's current transfer, and replaces it when a graver one starts."""

import math
from dataclasses import replace

from clinicline.daemon.telephony.leg import Leg, LegSignal
from clinicline.daemon.telephony.party import Party
from clinicline.daemon.transfer.announcer import Announcer
from clinicline.daemon.transfer.context import TransferContext, TransferLog
from clinicline.daemon.transfer.handoff import Handoff
from clinicline.daemon.transfer.routes import Routes
from clinicline.daemon.transfer.states import Purpose, TransferPlan, TransferResult, TransferState

WITH_THE_PBX = (TransferState.REFERRING, TransferState.CHECKING)
_DESK_DECIDES_S = 10
_WAITS_FOR_AUDIO_S = 2
_WAITS_FOR_VOICE_S = 30


class TransferManager:
    def __init__(
        self,
        caller: Party,
        announcer: Announcer,
        context: TransferContext,
        log: TransferLog,
        *,
        may_refer: bool,
        handoff_type: type[Handoff],
    ) -> None:
        self.routes = Routes(context.settings, log.started_at, may_refer=may_refer)
        self.handoff: Handoff | None = None
        # New transfers and their reasons. The conversation takes each, and writes its summary.
        self.unbriefed: list[tuple[Handoff, str]] = []
        self.referred_at: float | None = None  # the latest moment at which a REFER was pending
        # A REFER has failed, and nothing since has shown that the caller is on our leg.
        self.doubts_caller = False
        self._caller = caller
        self._announcer = announcer
        self._context = context
        self._log = log
        self._handoff_type = handoff_type
        self._words = ""
        self._two_refers = False
        self._last_state: TransferState | None = None
        self._desk_decides_by = math.inf

    @property
    def purpose(self) -> Purpose | None:
        return self.handoff.transfer.plan.purpose if self.handoff else None

    @property
    def state(self) -> TransferState | None:
        return self.handoff.transfer.state if self.handoff else None

    @property
    def result(self) -> TransferResult | None:
        result = self.handoff.transfer.result if self.handoff else None
        # The PBX's report may be about the REFER that this one overtook.
        if self._two_refers and result is TransferResult.REFERRED:
            return TransferResult.UNKNOWN
        if self.doubts_caller and result in (TransferResult.BRIDGED, TransferResult.CALLER_HUNG_UP):
            return TransferResult.UNKNOWN
        return result

    @property
    def is_under_way(self) -> bool:
        return self.state not in (None, TransferState.DONE)

    @property
    def is_with_a_person(self) -> bool:
        """True only if it is certain. Whatever answers at the desk may be a queue or voicemail."""
        if not self.handoff or self.state is not TransferState.JOINED:
            return False
        return self.purpose is Purpose.EMERGENCY or self.handoff.is_a_person

    @property
    def is_taken(self) -> bool:
        at_console = self.handoff and self.handoff.is_with_console
        return bool(at_console) or self.state is TransferState.JOINED

    def has_lost_caller(self, now: float) -> bool:
        if not (self.handoff and self.doubts_caller):
            return False
        waits_s = _WAITS_FOR_AUDIO_S if self.state is TransferState.CHECKING else _WAITS_FOR_VOICE_S
        return now - self.handoff.doubted_at >= waits_s

    def start(
        self, plan: TransferPlan, words: str, reason: str, now: float, nurse: Leg | None = None
    ) -> None:
        """The transfer starts before anything that could fail."""
        earlier = self.handoff
        self._words = words
        self._two_refers = self._two_refers or self.state in WITH_THE_PBX
        plan = replace(plan, briefs=not self._context.is_drill)
        self.handoff = self._handoff_type(plan, self._caller, self._context, self._log, nurse)
        self.handoff.start(now)
        self.unbriefed.append((self.handoff, reason))
        self._last_state = None
        if earlier:
            earlier.finish(TransferResult.SUPERSEDED, now)
        self._follow(now)

    def give_to(self, nurse: Leg, emergency_route: str | None, now: float) -> None:
        """If the nurse's browser is lost, the usual phones ring."""
        words = self._words or self._context.phrases.nurse_joins
        self.start(self.routes.console(emergency_route), words, "taken_over", now, nurse)

    def call_off(self, now: float) -> None:
        if self.handoff:
            self.handoff.finish(TransferResult.SUPERSEDED, now)
        self.handoff = None

    def change_words(self, words: str, now: float) -> None:
        self._words = words
        if self.state is not TransferState.JOINED:
            self._announcer.ring(words, now)

    def ask_desk(self, phrase: str, now: float) -> None:
        """A person can press 1. A queue or voicemail cannot."""
        if self.handoff and self._desk_decides_by == math.inf:
            self._desk_decides_by = now + _DESK_DECIDES_S
            self.handoff.ask_to_keep(phrase, now)

    def desk_is_silent(self, now: float) -> bool:
        return now >= self._desk_decides_by

    def mute_desk(self, muted: bool) -> None:
        """For a safety question. By its end a person may have picked up, so they are asked anew."""
        if self.handoff:
            self.handoff.is_muted = muted
        if not muted:
            self._desk_decides_by = math.inf

    def on_caller_signal(self, signal: LegSignal, now: float) -> None:
        if signal is LegSignal.REFER_REFUSED and self._two_refers:
            # The earlier one may have taken the caller.
            signal = LegSignal.REFER_FAILED
        if self.handoff:
            self.handoff.on_caller_signal(signal, now)
            self._follow(now)

    def on_caller_heard(self, now: float) -> None:
        """On a voice or a key. Packets alone may be the phone system's own silence."""
        if self.doubts_caller and self._may_trust_leg(now):
            self.doubts_caller = False
            self._log.note("caller_is_back", now)
            self._last_state = None
            self._follow(now)

    def _may_trust_leg(self, now: float) -> bool:
        if self.state in WITH_THE_PBX or self._caller.held_since is not None:
            return False
        handoff = self.handoff
        return not handoff or handoff.doubted_at == math.inf or handoff.is_past_doubt(now)

    def tick(self, now: float) -> None:
        if self.handoff:
            self.handoff.tick(now)
            doubted_s = now - self.handoff.doubted_at if self.doubts_caller else 0
            if (
                doubted_s > self._context.settings.calls.hold_s
                and self.state is not TransferState.JOINED
            ):
                self.handoff.finish(TransferResult.UNKNOWN, now)
            self._follow(now)

    def _follow(self, now: float) -> None:
        """Tracks the transfer's state, and plays the ringing tone whenever the caller waits."""
        was = self._last_state
        state = self.state
        self._last_state = state
        if state is TransferState.REFERRING:
            self.referred_at = now
        if state is not TransferState.JOINED:
            self._desk_decides_by = math.inf
        if state is TransferState.CHECKING:
            self.doubts_caller = True
        if self.handoff:
            self.handoff.warns_of_empty_line = self.doubts_caller
        self._log.is_heard = not (self.doubts_caller or state is TransferState.REFERRING)
        is_waiting = state not in (None, TransferState.JOINED, TransferState.DONE)
        if (
            is_waiting
            and state is not was
            and was in (None, TransferState.REFERRING, TransferState.JOINED)
        ):
            self._announcer.ring(self._words, now)
