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
    webhook_secret: SecretStr = SecretStr("")


class NoticeSettings(WebhookSettings):
    channels: tuple[Channel, ...] = ("sms", "email", "webhook")


class EmailSettings(Section):
    server: Annotated[str, shaped(r"[\w.-]+:\d{1,5}", '"mail.example:587"')] = ""
    security: Annotated[Literal["starttls", "tls", "none"], Lowercase] = "starttls"
    sender: EmailAddress = ""
    user: str = ""
    password: SecretStr = SecretStr("")

    @model_validator(mode="after")
    def _has_a_sender(self) -> Self:
        if self.server and not self.sender:
            raise ValueError("server is set, so give the sender too")
        return self


class SmsSettings(Section):
    base_url: OptionalUrl = None
    account: Annotated[str, shaped(r"[\w-]+", '"AC0123"')] = ""
    token: SecretStr = SecretStr("")
    sender: PhoneNumber = ""

    @model_validator(mode="after")
    def _has_an_account(self) -> Self:
        if self.base_url and not (self.account and self.sender):
            raise ValueError("base_url is set, so give the account and the sender too")
        return self


class EscalationSettings(Section):
    emergency_minutes: Minutes = 2
    ring: bool = True
    urgent_minutes: Minutes = 15
    call_back_minutes: Minutes = 120
    phones: tuple[PhoneNumber, ...] = ()
    emails: tuple[EmailAddress, ...] = ()
