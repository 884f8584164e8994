"""What the office process gives one outbound call, and what the call reports back.

A number's history and a call's report are stored, so their fields must not be renamed or removed.
"""

from pydantic import BaseModel, Field

from clinicline.daemon.outbound.ivr_menus import Option


class MenuStep(BaseModel):
    """One IVR menu on the way to a desk, and the option that was taken."""

    menu: list[Option]
    chosen: Option
    waits: bool = False  # it ignores a key until it has finished speaking


class NumberHistory(BaseModel):
    """What earlier calls have learnt about one number. It holds nothing about any patient."""

    routes: dict[str, list[MenuStep]] = Field(default_factory=dict)  # by task
    answers: dict[str, str] = Field(default_factory=dict)  # by item
    hours: dict[str, str] = Field(default_factory=dict)
    hold_s: list[float] = Field(default_factory=list)  # the latest waits for a person
    in_band: bool = False  # it needs DTMF as audio tones, not as RFC 4733 events


class Assignment(BaseModel):
    """All that the line process needs for one attempt at a task."""

    call_id: str
    dial_id: str
    task: str
    target: str
    number: str
    office: str = ""
    desk: str = ""  # in place of the task's own
    staff: str = ""
    patient_id: str | None = None
    patient: str | None = None
    facts: dict[str, str] = Field(default_factory=dict)  # only those that the task may give
    history: NumberHistory = Field(default_factory=NumberHistory)
    confirmed: dict[str, str] = Field(default_factory=dict)  # on an earlier call
    leaves_message: bool = True


class OutboundReport(BaseModel):
    """What one call found out. It is kept in the call's record."""

    dial_id: str
    task: str
    stage: str
    reason: str = ""
    confirmed: dict[str, str] = Field(default_factory=dict)
    unconfirmed: dict[str, str] = Field(default_factory=dict)
    missing: list[str] = Field(default_factory=list)
    gave: list[str] = Field(default_factory=list)
    seconds: dict[str, float] = Field(default_factory=dict)  # in each stage
    cloud_cost: float = 0
    left_message: bool = False
    # None leaves the remembered route as it is, and an empty one forgets it.
    route: list[MenuStep] | None = None
    hours: dict[str, str] = Field(default_factory=dict)
    waited_s: float | None = None  # on hold, until the first person
    in_band: bool | None = None
