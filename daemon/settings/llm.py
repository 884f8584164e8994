"""The [cloud], [simulator] and [judge] sections of clinicline.toml: optional language models."""

from typing import Self

from pydantic import (
    Field,
    SecretStr,
    model_validator,
)

from clinicline.config import Section
from clinicline.daemon.settings.types import (
    OptionalUrl,
)


class CloudSettings(Section):
    base_url: OptionalUrl = None
    """An OpenAI-compatible endpoint, like `"http://192.0.2.20:8000/v1"`. If empty, no model is
    used."""
    model: str = ""
    """The model's name at that endpoint."""
    api_key: SecretStr = SecretStr("")
    """The endpoint's API key."""
    timeout_s: float = Field(default=2.5, gt=0, le=30)
    """The seconds to wait for an answer."""
    input_price: float = Field(default=0, ge=0)
    """The price of a million input tokens, for counting costs."""
    output_price: float = Field(default=0, ge=0)
    """The price of a million output tokens, for counting costs."""

    @model_validator(mode="after")
    def _names_a_model(self) -> Self:
        if self.base_url and not self.model:
            raise ValueError("base_url is set, so name the model too")
        return self


class SlowCloudSettings(CloudSettings):
    """A model that no caller waits for, so it may take longer."""

    timeout_s: float = Field(default=30, gt=0, le=300)
    """The seconds to wait for an answer."""
