"""Parses a raw SIP message, to read the details that the engines do not report."""

import re
from dataclasses import dataclass

_FULL_NAMES = {
    "c": "content-type",
    "f": "from",
    "i": "call-id",
    "m": "contact",
    "t": "to",
    "v": "via",
}
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_LIST_ITEM = re.compile(rf'(?:{_QUOTED}|<[^<>]*>|[^,"<])+')


def _split_address(header: str) -> tuple[str, str]:
    """The URI in a From, To, Contact or Route header, and the header's own parameters."""
    unnamed = re.sub(rf"^\s*{_QUOTED}", "", header)
    if "<" in unnamed:
        uri, _, parameters = unnamed.partition("<")[2].partition(">")
    else:
        uri, _, parameters = unnamed.partition(";")
    return uri.strip(), f";{parameters}"


def uri_of(header: str) -> str:
    return _split_address(header)[0]


def tag_of(header: str) -> str:
    found = re.search(r";\s*tag\s*=\s*([^;\s]+)", _split_address(header)[1], re.IGNORECASE)
    return found[1] if found else ""


def without_name(header: str) -> str:
    """A From or To header with only what identifies a dialog."""
    tag = tag_of(header)
    return f"<{uri_of(header)}>;tag={tag}" if tag else f"<{uri_of(header)}>"


def host_port_of(uri: str) -> str:
    place = re.sub(r"(?i)^sips?:", "", uri).rpartition("@")[2]
    return re.split(r"[;?]", place)[0]


@dataclass(frozen=True)
class SipMessage:
    """Any bytes can be read as one: what is missing or malformed is empty, or 0."""

    is_sent: bool
    first_line: str
    headers: tuple[tuple[str, str], ...]
    body: str
    source: str  # of one that was received, as host:port

    @classmethod
    def parse(cls, data: bytes, *, is_sent: bool = False, source: str = "") -> "SipMessage":
        text = data.decode(errors="replace").replace("\r\n", "\n").lstrip("\n")
        head, _, body = text.partition("\n\n")
        first_line, *lines = re.sub(r"\n[ \t]+", " ", head).split("\n")
        headers = []
        for line in lines:
            name, _, value = line.partition(":")
            name = name.strip().lower()
            headers.append((_FULL_NAMES.get(name, name), value.strip()))
        return cls(is_sent, first_line, tuple(headers), body, source)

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
