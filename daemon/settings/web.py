"""The [http] and [console] sections of clinicline.toml."""

import re
import socket

from pydantic import (
    Field,
)

from clinicline.config import Section
from clinicline.daemon.settings.types import (
    Address,
    OptionalPath,
    OptionalUrl,
    is_loopback,
)


class HttpSettings(Section):
    listen: Address = "127.0.0.1:8080"
    """The IP address and port to listen on. Any address but loopback is served over HTTPS."""
    public_url: OptionalUrl = None
    """The address to put in links, like `"https://clinicline.example:8080"`. If empty, it is made
    from `listen`."""
    tls_certificate: OptionalPath = None
    """One PEM file with the certificate and its key. If empty, the daemon makes a self-signed one
    when it needs one."""

    @property
    def is_https(self) -> bool:
        return bool(self.tls_certificate) or not is_loopback(self.listen)

    @property
    def url(self) -> str:
        own = f"{'https' if self.is_https else 'http'}://{self.listen}"
        named = re.sub(r"//(?:0\.0\.0\.0|\[::\])", f"//{socket.gethostname()}", own)
        return str(self.public_url or named).rstrip("/")


class ConsoleSettings(Section):
    idle_minutes: float = Field(default=30, gt=0, le=720)
    """A login ends after this many minutes without a click or a key press."""
    browser_phone: bool = True
    """Let users ring the assistant, and nurses take over calls, from the browser."""
