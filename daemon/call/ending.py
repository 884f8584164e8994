"""How a call came out, and whether someone must ring the caller back. No I/O."""

import math
from dataclasses import dataclass
from typing import Final, Literal

from clinicline.daemon.call.admission import Arrival
from clinicline.daemon.call.caller_speech import CallerInput
from clinicline.daemon.call.conversation import Conversation
from clinicline.daemon.dialogue.state import CallState
from clinicline.daemon.records.types import Outcome, Unreached
from clinicline.daemon.speech.pieces import Audience
from clinicline.daemon.transfer.responder import DEAF_LEG, NOISE, Responder
from clinicline.daemon.transfer.states import Purpose, TransferResult

CallOutcome = Outcome | Unreached | Literal["interrupted"]
CallBackReason = Literal[
    "caller_hung_up",
    "hung_up_after_symptom",
    "hung_up_on_question",
    "interrupted",
    "not_understood",
    "transfer_unknown",
    "unheard",
]
NOT_CONFIRMED: Final = "transfer_unknown"
_ARRIVED = (TransferResult.REFERRED, TransferResult.BRIDGED)


@dataclass(frozen=True)
class EndedCall:
    arrival: Arrival
    speech: CallerInput
    responder: Responder
    conversation: Conversation
    state: CallState
    faulted: bool

    @property
    def outcome(self) -> CallOutcome:
        transfers = self.responder.transfers
        if transfers.purpose is Purpose.EMERGENCY:
            return "emergency_transfer"
        if transfers.result in (*_ARRIVED, TransferResult.UNKNOWN):
            return "nurse_transfer" if transfers.purpose is Purpose.URGENT else "staff_transfer"
        if self.conversation.took_message:
            return "message_taken"
        return self.state.outcome_so_far if self._was_served else "caller_hung_up"

    @property
    def _was_served(self) -> bool:
        """The assistant finished all that was asked of it, and triage holds nothing more."""
        responder = self.responder
        state = self.state
        if responder.transfers.handoff or responder.question or responder.alerts.has_a_finding:
            return False
        if state.outcome:
            # They need not hear the goodbye out.
            return self.conversation.is_over or state.outcome == state.outcome_so_far
        return self.conversation.is_over or state.is_served

    def call_back_reason(self, now: float) -> CallBackReason | None:
        responder = self.responder
        transfers = self.responder.transfers
        result = transfers.result
        emergency = responder.emergency
        if transfers.doubts_caller and result is not TransferResult.REFERRED:
            return NOT_CONFIRMED
        if responder.deaf_because == DEAF_LEG and result is TransferResult.BRIDGED:
            return "unheard"
        if transfers.handoff and transfers.handoff.is_a_person and result is TransferResult.BRIDGED:
            return None
        if responder.deaf_because and not emergency:
            return "not_understood" if responder.deaf_because == NOISE else "unheard"
        # No SIP status shows that a person answered: a PBX reports success as the ringing starts.
        if result in (TransferResult.REFERRED, TransferResult.UNKNOWN) and (
            emergency or responder.is_urgent
        ):
            return NOT_CONFIRMED
        if result is TransferResult.UNKNOWN and transfers.purpose is not Purpose.ROUTINE:
            return NOT_CONFIRMED
        if responder.question:
            return "hung_up_on_question"
        if result in _ARRIVED and transfers.purpose is Purpose.EMERGENCY:
            return None
        if emergency:
            return "caller_hung_up"
        if result in _ARRIVED:
            # What answered may have been a queue, in which only triage could have heard them.
            backlog = self.speech.stream.backlog
            is_untriaged = backlog.has_lost_speech or backlog.unheard_s(now, [Audience.STAFF])
            return "unheard" if is_untriaged else None
        is_routine = transfers.purpose in (None, Purpose.ROUTINE)
        if self.conversation.took_message and (
            is_routine or result is not TransferResult.CALLER_HUNG_UP
        ):
            return None
        if result is TransferResult.CALLER_HUNG_UP or self.arrival is Arrival.RETURNED:
            return "caller_hung_up"
        return self._left_unsaid(now)

    def _left_unsaid(self, now: float) -> CallBackReason | None:
        """The reason to ring back a caller who reached nobody, if there is one."""
        state = self.state
        stream = self.speech.stream
        if self.responder.alerts.has_a_finding:
            return None
        if state.same_day and not state.same_day.is_settled:
            return "hung_up_after_symptom"
        if state.pending_transfer:
            return "caller_hung_up"
        is_on_record = state.finished or (state.placed and not state.placed.is_unverified)
        if self.speech.monitor.heard_a_symptom and not (self._was_served and is_on_record):
            return "hung_up_after_symptom"
        if stream.backlog.unheard_s(now) or self.faulted:
            return "unheard"
        if self.conversation.is_over or (state.placed and state.placed.result == "voicemail"):
            return None
        # A caller who was served is known to have been heard, up to their last words.
        since = stream.last_words if self._was_served else -math.inf
        ends_garbled = any(turn.is_garbled for turn in stream.turns[-1:])
        if ends_garbled or self.speech.was_noisy_since(since):
            return "not_understood"
        return None
