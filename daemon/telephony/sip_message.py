"""A SIP message as it crossed the wire, for what the engines do not report."""

import re
from dataclasses import dataclass

_FULL_NAMES = {"c": "content-type", "f": "from", "i": "call-id", "m": "contact", "t": "to"}
_FULL_NAMES |= {"v": "via"}
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_LIST_ITEM = re.compile(rf'(?:{_QUOTED}|<[^<>]*>|[^,"<])+')


@dataclass(frozen=True)
class SipMessage:
    """Any bytes can be read as one: what is missing or malformed is empty, or 0."""

    is_sent: bool
    first_line: str
    headers: tuple[tuple[str, str], ...]
    body: str

    @classmethod
    def parse(cls, data: bytes, *, is_sent: bool = False) -> "SipMessage":
        text = data.decode(errors="replace").replace("\r\n", "\n").lstrip("\n")
        head, _, body = text.partition("\n\n")
        first_line, *lines = re.sub(r"\n[ \t]+", " ", head).split("\n")
        headers = []
        for line in lines:
            name, _, value = line.partition(":")
            name = name.strip().lower()
            headers.append((_FULL_NAMES.get(name, name), value.strip()))
        return cls(is_sent, first_line, tuple(headers), body)

    def header(self, name: str) -> str:
        return next((value for key, value in self.headers if key == name.lower()), "")

    def listed(self, name: str) -> list[str]:
        """Every value of a header that may be repeated, or joined with commas."""
        values = (value for key, value in self.headers if key == name.lower())
        return [item.strip() for value in values for item in _LIST_ITEM.findall(value)]

    @property
    def status(self) -> int:
        """0 for a request."""
        found = re.match(r"SIP/2\.0 +([0-9]{3})", self.first_line, re.IGNORECASE)
        return int(found[1]) if found else 0

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300

    @property
    def method(self) -> str:
        """For a response, that of the request that it answers."""
        return "".join(self.header("CSeq").split()[1:2])

    @property
    def sequence(self) -> int:
        found = re.match(r"[0-9]{1,10}", self.header("CSeq"))
        return int(found[0]) if found else 0

    @property
    def call_id(self) -> str:
        return self.header("Call-ID")

    @property
    def content_type(self) -> str:
        return self.header("Content-Type").partition(";")[0].strip().lower()
