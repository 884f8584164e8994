"""The [gate] section of clinicline.toml."""

from typing import Annotated, Literal

from pydantic import (
    Field,
)

from clinicline.config import Section
from clinicline.daemon.settings.types import (
    Lowercase,
)


class GateSettings(Section):
    bars: dict[Annotated[str, Lowercase], Annotated[int, Field(ge=1, le=3)]] = Field(
        default_factory=dict
    )
    """How many of its three runs a scenario must pass, by group, like `{ questions = 2 }`. A group
    that is not named must pass all three, and a critical failure always fails."""
    grade_calls: bool = False
    """Grade each real call that lasts 20 seconds or more."""
    on_drop: Annotated[Literal["alert", "rollback"], Lowercase] = "alert"
    """What to do when calls grade worse than on the previous version. A rollback also raises an
    alert."""
