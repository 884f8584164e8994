"""Follows a leg's REFER requests, to tell whether a failed transfer may have taken the caller."""

from clinicline.daemon.telephony.leg import LegSignal
from clinicline.daemon.telephony.sip.message import SipMessage

_TIMED_OUT = 408  # says only that no answer came back


class Referral:
    """Both engines report a refused REFER just as they do a failure in a NOTIFY."""

    def __init__(self) -> None:
        self._was_accepted = False
        self._is_unanswered = False

    def see(self, message: SipMessage) -> None:
        if message.method == "NOTIFY" and not message.status and not message.is_sent:
            self._was_accepted |= message.content_type == "message/sipfrag"
        elif message.method == "REFER" and not message.status and message.is_sent:
            self._is_unanswered = True
        elif message.method == "REFER" and message.status >= 200 and not message.is_sent:
            self._was_accepted |= message.is_success
            self._is_unanswered = message.status == _TIMED_OUT

    @property
    def failure(self) -> LegSignal:
        """Once any REFER on a leg has been accepted, the caller may have left it."""
        if self._was_accepted or self._is_unanswered:
            return LegSignal.REFER_FAILED
        return LegSignal.REFER_REFUSED
