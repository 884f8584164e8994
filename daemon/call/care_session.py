"""A call that we place to a patient. Once they answer, it is heard and triaged like any other."""

import re

from clinicline.daemon.call.admission import Admitted, Arrival
from clinicline.daemon.call.call_log import CallLog
from clinicline.daemon.call.context import CallContext
from clinicline.daemon.call.session import Session
from clinicline.daemon.dialogue.care_order import CareOrder
from clinicline.daemon.metrics import line_metrics
from clinicline.daemon.telephony.leg import Leg
from clinicline.dsp.audio import Pcm
from clinicline.dsp.tones import Tone, ToneDetector


class CareSession(Session):
    _counter = line_metrics.CARE_CALLS

    def __init__(self, errand: CareOrder, context: CallContext, now: float) -> None:
        self._errand = errand
        self._tones = ToneDetector()
        showing = context.snapshot.settings.outbound.call_back.replace("-", "")
        leg = context.engine.dial(errand.target, showing=showing, call_id=errand.call_id)
        try:
            super().__init__(leg, Admitted(Arrival.NEW), context, now)
        except BaseException:
            leg.hang_up()
            raise

    def _open_journal(self, leg: Leg, context: CallContext, now: float) -> CallLog:
        errand = self._errand
        # It goes into a header when a nurse is rung.
        number = re.sub(r"[^\w+]", "", errand.number.partition("@")[0], flags=re.ASCII)
        journal = CallLog(number, context.snapshot, self.stream, context.spool, now, errand.call_id)
        journal.direction = "care"
        journal.state.place(errand)
        return journal

    def _begin(self, now: float) -> None:
        self.journal.note("placed", now, purpose=self._errand.purpose)

    def _has_vanished(self, now: float) -> bool:
        if self.caller.answered:
            return super()._has_vanished(now)
        return now - self._began > self._context.snapshot.settings.care.ring_s

    def _hear(self, frame: Pcm, now: float) -> None:
        # Until the answer, any sound is the carrier's.
        if not self.caller.answered:
            return
        super()._hear(frame, now)
        placed = self.journal.state.placed
        talk = self._talk
        if placed and placed.is_unverified and talk.desk and talk.is_at_the_desk:
            for _, tone, _ in self._tones.feed(frame):
                if tone is Tone.BEEP:
                    talk.desk.on_beep(now)

    def _record(self, outcome: str, call_back: str | None, now: float) -> None:
        if not self.caller.answered and outcome != "interrupted":
            outcome = "no_answer"
        super()._record(outcome, call_back if self.caller.answered else None, now)
