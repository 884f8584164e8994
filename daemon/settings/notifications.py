"""The sections of clinicline.toml that say how a notice leaves the box."""

from typing import Annotated, Literal, Self

from pydantic import SecretStr, model_validator

from clinicline.config import Section
from clinicline.daemon.settings.types import (
    Channel,
    EmailAddress,
    Lowercase,
    Minutes,
    OptionalUrl,
    PhoneNumber,
    shaped,
)


class WebhookSettings(Section):
    webhook_url: OptionalUrl = None
    """The address that JSON is posted to."""
    webhook_secret: SecretStr = SecretStr("")
    """If set, each post is signed with this key, in the `X-Clinicline-Signature` header."""


class NoticeSettings(WebhookSettings):
    channels: tuple[Channel, ...] = ("sms", "email", "webhook")
    """A notice goes by the first of these that is set up, has an address for the caregiver, and
    accepts it."""


class EmailSettings(Section):
    server: Annotated[str, shaped(r"[\w.-]+:\d{1,5}", '"mail.example:587"')] = ""
    """The SMTP server, like `"mail.example:587"`."""
    security: Annotated[Literal["starttls", "tls", "none"], Lowercase] = "starttls"
    """How the connection is encrypted."""
    sender: EmailAddress = ""
    """The address that mail comes from."""
    user: str = ""
    """The user name to log in with, if the server needs one."""
    password: SecretStr = SecretStr("")
    """The password to log in with."""

    @model_validator(mode="after")
    def _has_a_sender(self) -> Self:
        if self.server and not self.sender:
            raise ValueError("server is set, so give the sender too")
        return self


class SmsSettings(Section):
    base_url: OptionalUrl = None
    """Any service that has Twilio's Messages API, like `"https://api.twilio.com"`."""
    account: Annotated[str, shaped(r"[\w-]+", '"AC0123"')] = ""
    """The account's ID."""
    token: SecretStr = SecretStr("")
    """The account's token."""
    sender: PhoneNumber = ""
    """The number that texts come from, like `"+12025550100"`."""

    @model_validator(mode="after")
    def _has_an_account(self) -> Self:
        if self.base_url and not (self.account and self.sender):
            raise ValueError("base_url is set, so give the account and the sender too")
        return self


class EscalationSettings(Section):
    emergency_minutes: Minutes = 2
    """An emergency that nobody has acknowledged in this time is sent to `phones`, `emails` and
    `notices.webhook_url`, up to three times."""
    ring: bool = True
    """After `emergency_minutes`, also ring the emergency targets until someone presses 1."""
    urgent_minutes: Minutes = 15
    """An urgent item that nobody has acknowledged in this time is sent in the same way."""
    call_back_minutes: Minutes = 120
    """Any other call-back is shown as overdue after this time."""
    phones: tuple[PhoneNumber, ...] = ()
    """The mobile numbers to text, like `["+12025550100"]`."""
    emails: tuple[EmailAddress, ...] = ()
    """The addresses to email, like `["charge.nurse@clinic.example"]`."""
