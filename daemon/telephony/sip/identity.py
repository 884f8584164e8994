"""Reads and writes the SIP headers that carry caller ID."""

import re
from urllib.parse import unquote

from clinicline.daemon.telephony.leg import FORWARDING_HEADERS, OWN_CALL_HEADER

IDENTITY_HEADER = "P-Asserted-Identity"
READ_HEADERS = (OWN_CALL_HEADER, IDENTITY_HEADER, *FORWARDING_HEADERS)
_WITHHELD = ("anonymous", "restricted", "unavailable", "unknown", "private")


def number_in(address: str) -> str:
    """The user part of a SIP or tel address, if it is fit to repeat in a header."""
    found = re.search(r"(?:^|<)(?:sips?:([^@;>]+)[^@>]*@|tel:([^;>]+))", address)
    number = unquote(found[1] or found[2]) if found else ""
    fit = re.fullmatch(r"[\w+*.-]{1,32}", number, re.ASCII) and number.lower() not in _WITHHELD
    return number if fit else ""


def dialling_headers(showing: str, domain: str, call_id: str) -> dict[str, str]:
    headers = {OWN_CALL_HEADER: call_id}
    if showing:
        identity = f'"{showing}" <sip:{showing}@{domain}>'
        headers[IDENTITY_HEADER] = identity
        headers["Remote-Party-ID"] = f"{identity};party=calling;screen=yes;privacy=off"
    return headers
