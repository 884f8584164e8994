"""Tracks whether we are registered with the PBX, and logs each loss and recovery once."""

import asyncio
import logging
import re

from clinicline.daemon.telephony.sip.message import SipMessage, uri_of

log = logging.getLogger(__name__)

_FIRST_ANSWER_S = 10
# PJSIP renews a very short registration only as it expires.
_GRACE_S = 2
_BAD_CREDENTIALS = (401, 403, 407)


def register_again_after_s(status: int | None) -> float:
    """With refused credentials any faster, a PBX's intrusion filter would ban this machine."""
    return 60 if status in _BAD_CREDENTIALS else 5


def seconds_granted(response: SipMessage, own_contact: str) -> int | None:
    """A registrar lists everything that is registered as the same user."""
    for contact in response.listed("Contact"):
        found = re.search(r"; *expires *= *([0-9]{1,9})", contact, re.IGNORECASE)
        if found and uri_of(contact).split(";")[0] == uri_of(own_contact).split(";")[0]:
            return int(found[1])
    found = re.match(r"[0-9]{1,9}", response.header("Expires"))
    return int(found[0]) if found else None


class Registration:
    """An engine learns that its registrar is silent only 32 s after it asks, so this keeps time."""

    def __init__(self, domain: str) -> None:
        self.is_live = False
        self.is_withdrawn = False
        self._domain = domain
        self._has_warned = False
        self._has_warned_of_credentials = False
        self._deadline: asyncio.TimerHandle | None = None

    def begin(self) -> None:
        self._fail_after(_FIRST_ANSWER_S, "it does not answer")

    def granted(self, seconds: float) -> None:
        if self.is_withdrawn:
            return
        if not self.is_live:
            log.info("Registered with %s", self._domain)
        self.is_live = True
        self._has_warned = False
        self._has_warned_of_credentials = False
        self._fail_after(seconds + _GRACE_S, "the registration expired with no answer")

    def failed(self, why: str, status: int | None = None) -> None:
        self.is_live = False
        # Waiting does not fix refused credentials, so they are logged even during an outage.
        is_first_refusal = status in _BAD_CREDENTIALS and not self._has_warned_of_credentials
        if (is_first_refusal or not self._has_warned) and not self.is_withdrawn:
            log.warning("Not registered with %s: %s", self._domain, why)
        self._has_warned = True
        self._has_warned_of_credentials |= is_first_refusal

    def withdraw(self) -> None:
        self.is_live = False
        self.is_withdrawn = True

    def _fail_after(self, seconds: float, why: str) -> None:
        if self._deadline:
            self._deadline.cancel()
        self._deadline = asyncio.get_running_loop().call_later(seconds, self.failed, why)
