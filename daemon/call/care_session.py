"""A call that we place to a patient. Once they answer, it is heard and triaged like any other."""

from clinicline.daemon.call.admission import Admitted, Arrival
from clinicline.daemon.call.call_log import CallLog
from clinicline.daemon.call.context import CallContext
from clinicline.daemon.call.session import Session
from clinicline.daemon.dialogue.care_order import CareOrder
from clinicline.daemon.telephony.leg import Leg
from clinicline.dsp.audio import Pcm
from clinicline.dsp.tones import Tone, ToneDetector


class CareSession(Session):
    def __init__(self, order: CareOrder, context: CallContext, now: float) -> None:
        self._order = order
        self._tones = ToneDetector()
        showing = context.snapshot.settings.outbound.call_back.replace("-", "")
        leg = context.engine.dial(order.target, showing=showing, call_id=order.call_id)
        try:
            super().__init__(leg, Admitted(Arrival.NEW), context, now)
        except BaseException:
            leg.hang_up()
            raise

    def _open_log(self, leg: Leg, context: CallContext, now: float) -> CallLog:
        log = CallLog("", context.snapshot, self.stream, context.spool, now, self._order.call_id)
        log.place(self._order)
        return log

    def _has_vanished(self, now: float) -> bool:
        if self.caller.answered:
            return super()._has_vanished(now)
        return now - self._began > self._context.snapshot.settings.care.ring_s

    def _hear(self, frame: Pcm, now: float) -> None:
        # Until the answer, any sound is the carrier's.
        if not self.caller.answered:
            return
        super()._hear(frame, now)
        placed = self.log.state.placed
        conversation = self._conversation
        if (
            placed
            and placed.is_unverified
            and conversation.turn_manager
            and conversation.is_in_flows
        ):
            for _, tone, _ in self._tones.feed(frame):
                if tone is Tone.BEEP:
                    conversation.turn_manager.on_beep(now)
