"""The [ehr] and [screen] sections of clinicline.toml."""

from typing import Self

from pydantic import Field, SecretStr, model_validator

from clinicline.config import Section
from clinicline.daemon.settings.types import OptionalPath, OptionalUrl


class EhrSettings(Section):
    base_url: OptionalUrl = None
    token: SecretStr = SecretStr("")
    client_id: str = ""
    client_secret: SecretStr = SecretStr("")
    private_key: SecretStr = SecretStr("")
    key_id: str = ""
    token_url: OptionalUrl = None
    scope: str = "system/*.read system/*.write"
    tls_ca: OptionalPath = None
    record_number_system: str = ""
    service_types: tuple[str, ...] = ()
    files: bool = True
    timeout_s: float = Field(default=12, ge=0.5, le=25)

    @model_validator(mode="after")
    def _has_one_way_in(self) -> Self:
        if sum(map(bool, (self.token, self.client_secret, self.private_key))) > 1:
            raise ValueError("give only one of token, client_secret and private_key")
        if bool(self.client_id) != bool(self.client_secret or self.private_key):
            raise ValueError("client_id goes with a client_secret or a private_key. Give both")
        if self.private_key and not self.key_id:
            raise ValueError("private_key is set, so give the key_id that the EHR knows it by")
        return self

    @property
    def longest_wait_s(self) -> float:
        return self.timeout_s if self.base_url else 0

    @property
    def url(self) -> str:
        return str(self.base_url or "").rstrip("/")


class ScreenSettings(Section):
    recipe: OptionalPath = None
    user: str = ""
    password: SecretStr = SecretStr("")
    browser: str = "chromium"
    timeout_s: float = Field(default=20, gt=0, le=120)

    @model_validator(mode="after")
    def _can_sign_in(self) -> Self:
        if self.recipe and not (self.user and self.password):
            raise ValueError("recipe is set, so give the user and the password too")
        return self
