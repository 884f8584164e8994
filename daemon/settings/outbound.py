"""The [outbound] section of clinicline.toml, and what it lets be dialled."""

import re
from typing import Annotated, Literal
from urllib.parse import unquote

from pydantic import AfterValidator, Field, TypeAdapter, ValidationError

from clinicline.config import Section
from clinicline.daemon.settings.hours import Week
from clinicline.daemon.settings.types import (
    HOST,
    PARAMETERS,
    Lowercase,
    Minutes,
    OptionalTarget,
    Seconds,
    Target,
    is_public_emergency_number,
    shaped,
)

_TARGET: TypeAdapter[str] = TypeAdapter(Target)
_TYPED_NUMBER = re.compile(r"\+?[\d ().\u2010-\u2015-]+", re.ASCII)


class DialError(Exception):
    """A call cannot be queued or placed. The message says why."""


def as_dialled(number: str) -> str:
    """As from North America: 1 and ten digits, or 011 and a country's code, or an extension."""
    digits = re.sub(r"\D", "", number)
    if number.startswith("+"):
        return digits if digits.startswith("1") else f"011{digits}"
    return f"1{digits}" if re.fullmatch(r"[2-9]\d{9}", digits) else digits


def _parts(uri: str) -> tuple[str, str]:
    """The user, and the host with its port."""
    user, _, host = uri.partition(":")[2].partition(";")[0].rpartition("@")
    return unquote(user), host.lower()


def number_of(to: str) -> str:
    """The same for every way of writing a number, and whatever digit gets an outside line."""
    user, host = _parts(to) if to.lower().startswith(("sip:", "sips:")) else (to.strip(), "")
    user = re.sub(r"^\*\d\d(?=\d{10})|(?<=\d)[*#]+$", "", user)
    if not _TYPED_NUMBER.fullmatch(user):
        return f"{user}@{host}".strip("@")
    dialled = as_dialled(user)
    found = None if dialled.startswith("011") else re.fullmatch(r"\d{0,3}([2-9]\d{9})", dialled)
    return "-".join((found[1][:3], found[1][3:6], found[1][6:])) if found else dialled


def _north_american(number: str) -> str:
    if number and not re.fullmatch(r"\d{3}-\d{3}-\d{4}", number := number_of(number)):
        raise ValueError('write it like "202-555-0100"')
    return number


def checked_npi(npi: str) -> str:
    """Its last digit is Luhn's check digit, over the prefix 80840."""
    digits = [int(digit) for digit in f"80840{npi}"[::-1] if digit.isdecimal()]
    total = sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])
    if npi and (not re.fullmatch(r"\d{10}", npi, re.ASCII) or total % 10):
        raise ValueError(f"{npi!r} is not an NPI: ten digits, of which the last checks the others")
    return npi


OwnNumber = Annotated[str, AfterValidator(_north_american)]
Words = Annotated[str, Field(min_length=1, max_length=100)]


class Vendor(Section):
    name: Words
    to: Words
    words: Annotated[tuple[Words, ...], Field(min_length=1)]


class OutboundSettings(Section):
    dial_as: Annotated[
        str, shaped(rf"sips?:[\w+*]*\{{number\}}@{HOST}{PARAMETERS}", '"sip:{number}@pbx.example"')
    ] = ""
    """The SIP address that makes the PBX dial a number, like `"sip:{number}@pbx.example"`. Put any
    digit for an outside line before `{number}`."""
    hosts: tuple[Annotated[str, Lowercase, shaped(HOST, '"pbx.example"')], ...] = ()
    """Hosts that a dialled SIP address may be at, besides the one in `dial_as`."""
    prefixes: tuple[
        Annotated[str, Field(min_length=1), shaped(r"\*|\+?[\d ()-]*\d\)?", '"1202"')], ...
    ] = ()
    """A number is dialled only if it begins with one of these, like `["1202", "1800"]`. `"1"`
    allows North America, and `"*"` allows anything."""
    do_not_call: tuple[Annotated[str, AfterValidator(number_of)], ...] = ()
    """Numbers that are never dialled, like `["202-555-0166"]`."""
    hours: Week = Field(default=dict.fromkeys(("mon", "tue", "wed", "thu", "fri"), "9-17"))
    """When other offices may be rung, by the clinic's clock. `{}` means any hour."""
    model: str = ""
    """The Whisper model for these calls. If empty, it is the `asr.second_model` that you
    have named, or else `asr.language_model`, or else `asr.model`."""
    concurrency: int = Field(default=2, ge=0, le=100)
    """The most calls to other offices at once."""
    attempts: int = Field(default=3, ge=1, le=20)
    """The most calls that are made for one task."""
    retry_minutes: Minutes = 30
    """The wait after a task's first failed call. The wait after the second is twice this, and so
    on."""
    ring_s: Seconds = 60
    """The seconds for which the other office's phone rings."""
    hold_minutes: Minutes = 45
    """The longest wait on hold. A number that is known to be slow gets up to twice as long."""
    confidence: float = Field(default=0.3, gt=0, le=1)
    """A phone menu's option is chosen only at this confidence or more. If none reaches it, staff
    are rung."""
    tones: Annotated[Literal["auto", "rfc4733", "in_band"], Lowercase] = "auto"
    """How keys are sent. `"auto"` tries both ways."""
    staff_target: OptionalTarget = ""
    """Who is rung when a call needs a person. If empty, `desk.staff_target` is."""
    call_back: OwnNumber = ""
    """The clinic's phone number, like `"202-555-0100"`. It is the caller ID, and is given out when
    asked for. Care calls need it."""
    fax: OwnNumber = ""
    """The clinic's fax number, which is given out when asked for."""
    npi: Annotated[str, AfterValidator(checked_npi)] = ""
    """The clinic's National Provider Identifier, which is given out when asked for."""
    tax_id: Annotated[str, shaped(r"\d{2}-?\d{7}", '"12-3456789"')] = ""
    """The clinic's tax ID, like `"12-3456789"`, which is given out when asked for."""
    price_per_minute: float = Field(default=0, ge=0)
    """What the carrier charges, for counting each task's cost."""
    vendors: tuple[Vendor, ...] = ()
    """Who is rung when a patient reports a late delivery or a missed visit, and uses one of the
    words. Write each like `{ name = "Lakeside Oxygen", to = "202-555-0143", words = ["oxygen",
    "tanks"] }`."""

    def target_for(self, to: str) -> str:
        """The URI to dial for a number or a URI. Raises DialError unless it is allowed."""
        to = re.sub(
            r"(?i)^sips?:", lambda scheme: scheme[0].lower(), to.strip().removeprefix("tel:")
        )
        if is_number := bool(_TYPED_NUMBER.fullmatch(to) and re.search(r"\d", to)):
            user = to
            target = self.dial_as.replace("{number}", as_dialled(to))
        else:
            try:
                user = _parts(to)[0]
                target = _TARGET.validate_python(to)
            except ValidationError:
                raise DialError(
                    f"{to[:80]!r} is neither a phone number nor a SIP address."
                ) from None
        dialled = as_dialled(user) if _TYPED_NUMBER.fullmatch(user) else ""
        # With the digit for an outside line before it, 11 would be 911.
        if any(map(is_public_emergency_number, (f"sip:{dialled or user}@", target))):
            raise DialError(f"{to} is an emergency number, which is never dialled.")
        if re.search(r"(?i);(?!transport=|user=)", to):
            raise DialError(f"{to} may have no parameter but transport and user.")
        if not target:
            raise DialError(
                'Set outbound.dial_as, like "sip:{number}@pbx.example", to dial numbers.'
            )
        host = _parts(target)[1]
        hosts = {*self.hosts, _parts(self.dial_as)[1]}
        if not is_number and hosts.isdisjoint((host, re.sub(r":\d+$", "", host))):
            raise DialError(f"{host} is not in outbound.hosts.")
        if not any(p == "*" or dialled.startswith(as_dialled(p)) for p in self.prefixes):
            raise DialError(f"{to} does not begin with any of outbound.prefixes.")
        if number_of(to) in self.do_not_call:
            raise DialError(f"{to} is in outbound.do_not_call.")
        return target
