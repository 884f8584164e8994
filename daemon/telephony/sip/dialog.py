"""Follows a leg's SIP dialog (RFC 3261, section 12), so that another process could end it."""

from dataclasses import dataclass, replace

from clinicline.daemon.telephony.sip.message import SipMessage, tag_of, uri_of, without_name


@dataclass(frozen=True)
class Dialog:
    call_id: str
    local: str
    remote: str
    target: str
    routes: tuple[str, ...]
    sequence: int
    own_contact: str
    source: str  # where the far end's messages came from
    ringing_via: str = ""  # of a call that we placed, until it is answered


class DialogTracker:
    """`dialog` is None while there is nothing to end."""

    def __init__(self, *, is_placed: bool) -> None:
        self.dialog: Dialog | None = None
        self._is_placed = is_placed
        self._invite: SipMessage | None = None
        self._tags: set[str] = set()

    def owns(self, message: SipMessage) -> bool:
        """A call that a proxy sends back to us has the Call-ID of the one that we placed."""
        if self._tags:
            return {tag_of(message.header("From")), tag_of(message.header("To"))} == self._tags
        is_our_transaction = message.is_sent != bool(message.status)
        return message.method != "INVITE" or is_our_transaction == self._is_placed

    def see(self, message: SipMessage) -> None:
        if self._tags:
            self._follow(message)
        elif message.method != "INVITE":
            return
        elif not message.status:
            self._invite = message
        elif self._invite and message.sequence == self._invite.sequence:
            self._take_response(self._invite, message)

    def _take_response(self, invite: SipMessage, response: SipMessage) -> None:
        if response.is_success:
            self._tags = {tag_of(response.header("From")), tag_of(response.header("To"))}
            self.dialog = (_placed if self._is_placed else _answered)(invite, response)
        elif response.status >= 300:
            self.dialog = None
        elif self._is_placed:
            self.dialog = _ringing(invite, response)

    def _follow(self, message: SipMessage) -> None:
        if not self.dialog:
            return
        contact = uri_of(message.header("Contact"))
        is_refresh = message.method in ("INVITE", "UPDATE") and message.status in (0, 200)
        if message.method == "BYE":
            self.dialog = None
        elif message.is_sent and not message.status:
            self.dialog = replace(self.dialog, sequence=max(self.dialog.sequence, message.sequence))
        elif is_refresh and contact and not message.is_sent:
            self.dialog = replace(self.dialog, target=contact)


def _answered(invite: SipMessage, answer: SipMessage) -> Dialog:
    return Dialog(
        call_id=invite.call_id,
        local=without_name(answer.header("To")),
        remote=without_name(invite.header("From")),
        target=uri_of(invite.header("Contact") or invite.header("From")),
        routes=tuple(map(uri_of, invite.listed("Record-Route"))),
        sequence=0,
        own_contact=uri_of(answer.header("Contact")),
        source=invite.source,
    )


def _ringing(invite: SipMessage, response: SipMessage) -> Dialog:
    return Dialog(
        call_id=invite.call_id,
        local=without_name(invite.header("From")),
        remote=without_name(invite.header("To")),
        target="".join(invite.first_line.split()[1:2]),
        routes=tuple(map(uri_of, invite.listed("Route"))),
        sequence=invite.sequence,
        own_contact=uri_of(invite.header("Contact")),
        source=response.source,
        ringing_via="".join(invite.listed("Via")[:1]),
    )


def _placed(invite: SipMessage, answer: SipMessage) -> Dialog:
    ringing = _ringing(invite, answer)
    return replace(
        ringing,
        remote=without_name(answer.header("To")),
        target=uri_of(answer.header("Contact")) or ringing.target,
        routes=tuple(map(uri_of, reversed(answer.listed("Record-Route")))),
        ringing_via="",
    )
