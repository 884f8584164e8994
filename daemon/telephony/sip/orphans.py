"""Ends the dialogs that a dead process left open, so that the PBX can send its callers to staff."""

import asyncio
import logging
import secrets
from collections.abc import Iterable
from pathlib import Path

from clinicline.daemon.settings.sip import SipSettings
from clinicline.daemon.telephony.leg import FAILURE_REASON
from clinicline.daemon.telephony.sip import dialog_store
from clinicline.daemon.telephony.sip.client import SipClient
from clinicline.daemon.telephony.sip.dialog import Dialog
from clinicline.daemon.telephony.sip.digest import authorization
from clinicline.daemon.telephony.sip.message import host_port_of

log = logging.getLogger(__name__)

# The dead process's last request may not have reached the disk, and an engine starts its count
# at any number below 65536.
_SEQUENCE_GAP = 100_000
_ALL_END_IN_S = 8


async def end_orphans(sip: SipSettings, state: Path, targets: Iterable[str]) -> None:
    """Call it before an engine takes the port. The PBX's certificate may name one of `targets`."""
    if dialogs := dialog_store.left_open(state):
        known = filter(None, (sip.outbound_proxy, sip.registrar, *targets))
        async with SipClient(sip, [host_port_of(address) for address in known]) as client:
            endings = [asyncio.create_task(_end(client, sip, dialog)) for dialog in dialogs]
            done, late = await asyncio.wait(endings, timeout=_ALL_END_IN_S)
            for ending in late:
                ending.cancel()
        ended = sum(not ending.exception() and ending.result() for ending in done)
        log.warning("The last run left %d legs open. %d are now ended.", len(dialogs), ended)
    dialog_store.clear(state)


async def _end(client: SipClient, sip: SipSettings, dialog: Dialog) -> bool:
    next_hop = host_port_of(dialog.routes[0] if dialog.routes else dialog.target)
    # A peer behind NAT, or one whose connection died with us, may not be at the address it gave.
    hops = (next_hop, dialog.source, host_port_of(sip.outbound_proxy or sip.registrar))
    for hop in dict.fromkeys(filter(None, hops)):
        try:
            response = await client.send(_request(sip, dialog), hop)
            method, uri = _request_line(dialog)
            if method == "BYE" and (login := authorization(response, method, uri, sip)):
                response = await client.send(_request(sip, dialog, login), hop)
        except (OSError, EOFError, ValueError):
            continue
        return response.is_success or response.status == 481  # it had ended already
    return False


def _is_strictly_routed(dialog: Dialog) -> bool:
    return bool(dialog.routes) and ";lr" not in dialog.routes[0].lower() and not dialog.ringing_via


def _request_line(dialog: Dialog) -> tuple[str, str]:
    method = "CANCEL" if dialog.ringing_via else "BYE"
    return method, dialog.routes[0] if _is_strictly_routed(dialog) else dialog.target


def _request(sip: SipSettings, dialog: Dialog, login: str = "") -> bytes:
    method, uri = _request_line(dialog)
    routes = (*dialog.routes[1:], dialog.target) if _is_strictly_routed(dialog) else dialog.routes
    if dialog.ringing_via:
        via = dialog.ringing_via
        sequence = dialog.sequence
    else:
        sender = f"SIP/2.0/{sip.transport.upper()} {host_port_of(dialog.own_contact) or sip.listen}"
        via = f"{sender};branch=z9hG4bK{secrets.token_hex(8)};rport"
        sequence = dialog.sequence + _SEQUENCE_GAP
        if login:
            sequence += 1
    lines = [
        f"{method} {uri} SIP/2.0",
        f"Via: {via}",
        *(f"Route: <{route}>" for route in routes),
        "Max-Forwards: 70",
        f"From: {dialog.local}",
        f"To: {dialog.remote}",
        f"Call-ID: {dialog.call_id}",
        f"CSeq: {sequence} {method}",
        f"Reason: {FAILURE_REASON}",
    ]
    if login:
        lines.append(login)
    lines.append("Content-Length: 0\r\n\r\n")
    return "\r\n".join(lines).encode()
