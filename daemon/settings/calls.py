"""The [calls] section of clinicline.toml."""

from pydantic import (
    Field,
    SecretStr,
    field_validator,
)

from clinicline.config import Section
from clinicline.daemon.settings.types import (
    Seconds,
)


class CallSettings(Section):
    record: bool = False
    """Keep each call's audio until a person joins it. The greeting tells callers whether they are
    recorded."""
    recording_key: SecretStr = SecretStr("")
    """The key that encrypts recordings, of at least 32 characters. One is made for you in
    `secrets/`. Keep a copy, because recordings cannot be played without it."""
    capacity: int = Field(default=6, ge=1, le=200)
    """The most calls that the assistant serves at once. More are refused with SIP 486, which the
    PBX should route to staff."""
    with_staff: int = Field(default=40, ge=1, le=400)
    """The most calls that may be with staff, or ringing them. These do not count against
    `capacity`."""
    hold_s: Seconds = 600
    """A caller who keeps the line on hold for this many seconds is hung up on."""
    drain_s: Seconds = 60
    """After SIGTERM, calls have this many seconds to finish before they are transferred to
    staff."""

    @field_validator("recording_key")
    @classmethod
    def _cannot_be_guessed(cls, key: SecretStr) -> SecretStr:
        if 0 < len(key) < 32:
            raise ValueError("too short. Use 32 random characters or more")
        return key
