"""The [ehr] and [screen] sections of clinicline.toml."""

from typing import Self

from pydantic import Field, SecretStr, model_validator

from clinicline.config import Section
from clinicline.daemon.settings.types import OptionalPath, OptionalUrl


class EhrSettings(Section):
    base_url: OptionalUrl = None
    """The server's address, like `"https://ehr.example/fhir/r4"`. With it, patients and visits are
    read from the EHR. Visits are booked there only if `practice.schedule_is_real` is set."""
    token: SecretStr = SecretStr("")
    """A fixed bearer token."""
    client_id: str = ""
    """The client's ID, which goes with `client_secret` or `private_key`."""
    client_secret: SecretStr = SecretStr("")
    """The secret for OAuth client credentials."""
    private_key: SecretStr = SecretStr("")
    """An RSA or P-384 key in PEM form, for SMART Backend Services."""
    key_id: str = ""
    """The ID by which the EHR knows `private_key`."""
    token_url: OptionalUrl = None
    """The token endpoint. If empty, it is read from the server's SMART configuration."""
    scope: str = "system/*.read system/*.write"
    """The OAuth scope to ask for."""
    tls_ca: OptionalPath = None
    """A PEM file with the private authority that signed the server's certificate."""
    record_number_system: str = ""
    """The identifier system of the record number that the EHR's screen shows. If empty, the
    identifier of type MR is used."""
    service_types: tuple[str, ...] = ()
    """Offer only slots with one of these service types, by name or code. If empty, any free slot is
    offered."""
    files: bool = True
    """Write approved notes and refill requests to the chart over FHIR."""
    timeout_s: float = Field(default=12, ge=0.5, le=25)
    """The seconds allowed for one look-up or change, with its retries."""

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
    """The file that describes the EHR's pages, like `"recipe.toml"`. If empty, the screen is not
    used."""
    user: str = ""
    """The user name to sign in to the EHR with."""
    password: SecretStr = SecretStr("")
    """The password to sign in to the EHR with."""
    browser: str = "chromium"
    """The name or path of the Chromium program."""
    timeout_s: float = Field(default=20, gt=0, le=120)
    """The seconds to wait for each element to appear."""

    @model_validator(mode="after")
    def _can_sign_in(self) -> Self:
        if self.recipe and not (self.user and self.password):
            raise ValueError("recipe is set, so give the user and the password too")
        return self
