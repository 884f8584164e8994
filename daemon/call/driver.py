"""The call driver: everything that decides what happens in a call with a patient.

A phone call (`session.py`) and a typed call (`text_session.py`, which `clinicline chat` and the
gate use) each run one. They supply the caller's words, the clock and the legs, and decide nothing.
The driver never waits. On each tick it runs these parts in order:

- `transfer/responder.py` acts on triage's findings, and asks the safety question.
- `transfer/alerts.py` keeps the call's alerts up to date.
- `conversation.py` lets the assistant take its turn, if triage has not taken over.

When the call is over, `ending.py` gives its outcome and says whether to ring the caller back.
"""

import math
from collections.abc import Callable

from clinicline.daemon.call.admission import Admitted, Arrival
from clinicline.daemon.call.call_log import CallLog
from clinicline.daemon.call.caller_speech import CallerInput
from clinicline.daemon.call.context import CallContext
from clinicline.daemon.call.conversation import Conversation
from clinicline.daemon.call.ending import NOT_CONFIRMED, CallBackReason, CallOutcome, EndedCall
from clinicline.daemon.metrics import line_metrics
from clinicline.daemon.telephony.leg import LegSignal
from clinicline.daemon.telephony.party import Party
from clinicline.daemon.transfer.alerts import Alerts
from clinicline.daemon.transfer.announcer import Announcer
from clinicline.daemon.transfer.handoff import Handoff
from clinicline.daemon.transfer.manager import TransferManager
from clinicline.daemon.transfer.responder import Responder
from clinicline.daemon.transfer.states import TransferResult
from clinicline.daemon.triage.question import FaintSpeech

# A caller whose speech has waited this long for triage goes to a person.
UNHEARD_S = 2.0


class CallDriver:
    def __init__(
        self,
        caller: Party,
        speech: CallerInput,
        log: CallLog,
        admitted: Admitted,
        context: CallContext,
        now: float,
        *,
        handoff_type: type[Handoff] = Handoff,
        on_disconnect: Callable[[], None] = lambda: None,
    ) -> None:
        """`handoff_type` carries out each transfer. The default rings real phones."""
        # A patient's own phone cannot be asked to transfer itself.
        can_refer = not log.state.placed
        transfer_context = context.for_transfers
        self.log = log
        self.announcer = Announcer(caller, context.audio, log, speech.assistant_says)
        self.transfers = TransferManager(
            caller,
            self.announcer,
            transfer_context,
            log,
            may_refer=can_refer and admitted.arrival is Arrival.NEW,
            handoff_type=handoff_type,
        )
        self.alerts = Alerts(
            log, speech.stream, context.spool, speech.measure_stress, speech.monitor.alarms_alone
        )
        self.responder = Responder(
            caller,
            speech.monitor,
            self.transfers,
            self.alerts,
            self.announcer,
            transfer_context,
            log,
            can_refer=can_refer,
        )
        self.conversation = Conversation(
            caller, speech, self.responder, admitted.arrival, context, log, now
        )
        self.outcome: CallOutcome | None = None  # set once the final record has been written
        self.ended_at = math.inf
        self.has_faulted = False
        self._caller = caller
        self._speech = speech
        self._admitted = admitted
        self._context = context
        self._on_disconnect = on_disconnect
        self._could_hear_at = now
        if placed := log.state.placed:
            log.note("placed", now, purpose=placed.order.purpose)
        else:
            log.note("incoming", now, arrival=admitted.arrival.value)

    @property
    def is_connected(self) -> bool:
        return self.ended_at == math.inf

    @property
    def _is_answered(self) -> bool:
        return self.is_connected and self._caller.answered

    @property
    def steps(self) -> tuple[Callable[[float], None], ...]:
        """What to run on each tick, after the caller's input. Triage comes before the dialogue."""
        return (self._act_on_findings, self._await_words, self.alerts.tick, self._converse)

    def _act_on_findings(self, now: float) -> None:
        progress = self._speech.progress(now)
        self.responder.act_on_findings(progress, now)
        self.responder.check_hold_audio(self._speech.hold_monitor, progress, now)

    def _await_words(self, now: float) -> None:
        """The safety question's answer, and any speech at all, must be heard in time."""
        stream = self._speech.stream
        playback = self._caller.playback
        if self._context.can_hear():
            self._could_hear_at = now
        if not self._is_answered:
            return
        playback.tick(now)
        if question := self.responder.question:
            turns = stream.turns_since(question.asked_at)
            progress = self._speech.progress(now)
            faint = FaintSpeech(stream.faint_turns_since(question.asked_at), stream.last_voiced)
            playing = playback.is_playing(now)
            if answer := question.step(turns, progress, now, is_playing=playing, faint=faint):
                self.responder.on_answer(answer, now)
                # What waited for this answer goes first, or it would cut the assistant off.
                self.responder.act_on_findings(progress, now)
        if max(stream.backlog.unheard_s(now), now - self._could_hear_at) >= UNHEARD_S:
            self.responder.cannot_hear("unheard", now)

    def _converse(self, now: float) -> None:
        if self._is_answered:
            self.conversation.step(now)
        else:
            self.conversation.give_way(now)

    def on_key(self, key: str, now: float) -> None:
        if question := self.responder.question:
            self.log.note("key", now, key=key)
            question.on_key(key)
        else:
            self.conversation.on_key(key, now)

    def on_signal(self, signal: LegSignal, now: float) -> None:
        """Takes a signal from the caller's leg, such as a hold or a hang-up."""
        self.transfers.on_caller_signal(signal, now)
        if signal is LegSignal.CLOSED:
            self._disconnect(now)
        elif signal is LegSignal.HELD:
            self.announcer.cut(now)
        elif signal is LegSignal.DEAF:
            self.responder.on_deaf_leg(now)
        elif signal is LegSignal.ANSWERED and self._admitted.emergency:
            self.responder.resume_emergency(self._admitted.emergency, now)

    def on_fault(self, now: float) -> None:
        """After an exception within the call, the caller goes to a person."""
        self.has_faulted = True
        if self._is_answered:
            self.responder.cannot_hear("fault", now)

    def follow_transfer(self, now: float) -> None:
        """Moves any transfer on, and hangs up once it or the conversation is over."""
        if self.is_connected:
            self.transfers.tick(now)
        result = self.transfers.result
        # If the desk puts the phone down on a finding, the caller is still owed its action.
        goes_on = result is TransferResult.BRIDGED and self.responder.has_unfinished_business
        transfer_is_over = result not in (None, TransferResult.NO_ANSWER) and not goes_on
        if self.conversation.is_over or transfer_is_over:
            self._disconnect(now)

    def _disconnect(self, now: float, *, failed: bool = False) -> None:
        if not self.is_connected:
            return
        self.ended_at = now
        self.responder.is_connected = False
        self._caller.leg.hang_up(failed=failed)
        self._speech.stream.finish(now)
        self.announcer.cut(now)
        self._on_disconnect()
        self.conversation.end_dialogue(now)

    def abandon(self, now: float) -> None:
        """Ends the call at once, because the daemon is stopping. The PBX may pass it to staff."""
        if self.outcome:
            return
        if not self.is_connected:
            self.close(now)
            return
        try:
            if self.transfers.handoff:
                self.transfers.handoff.finish(TransferResult.INTERRUPTED, now)
            self._disconnect(now, failed=True)
            self.responder.finish(now)
        finally:
            self._record("interrupted", "interrupted", now)

    def close(self, now: float) -> None:
        """Once the caller has gone: acts on the last findings, and writes the final record."""
        call = EndedCall(
            self._admitted.arrival,
            self._speech,
            self.responder,
            self.conversation,
            self.log.state,
            self.has_faulted,
        )
        # The call ends, with a call-back, even if what follows fails.
        self.outcome = "caller_hung_up"
        call_back: CallBackReason | None = "unheard"
        try:
            try:
                self.responder.finish(now)
            finally:
                self.outcome = call.outcome
            call_back = call.call_back_reason(now)
        finally:
            self._record(self.outcome, call_back, now)

    def _record(self, outcome: CallOutcome, call_back: CallBackReason | None, now: float) -> None:
        is_care_call = self.log.state.placed is not None
        if is_care_call and not self._caller.answered:
            call_back = None
            if outcome != "interrupted":
                outcome = "no_answer"
        self.outcome = outcome
        counter = line_metrics.CARE_CALLS if is_care_call else line_metrics.CALLS
        counter.labels(outcome).inc(not self._context.is_drill)
        if call_back == NOT_CONFIRMED:
            self.alerts.not_confirmed(self.transfers.handoff, now)
        elif call_back:
            self.alerts.send("call_back", call_back, now)
        self.log.save(self.ended_at, outcome, self.transfers.result)
