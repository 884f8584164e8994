"""The [flows] and [practice] sections of clinicline.toml: what the assistant does itself."""

from typing import Annotated, Literal

from clinicline.config import Section
from clinicline.daemon.settings.types import Lowercase, OptionalSwitch


class FlowSettings(Section):
    book: bool = False
    """Book a visit."""
    reschedule: bool = False
    """Move a visit."""
    cancel: bool = False
    """Cancel a visit."""
    next_visit: bool = False
    """Tell a patient when their next visit is."""
    refill: bool = False
    """Take a refill request for a nurse."""
    message: bool = False
    """Take a message."""
    new_patient: bool = False
    """Take a new patient's details."""
    intake: bool = False
    """Ask the intake questions before a visit."""
    running_late: OptionalSwitch = None
    """Tell staff that a patient will be late. If unset, it follows `message`."""
    confirm_visit: OptionalSwitch = None
    """Confirm that a patient is coming. If unset, it follows `message`."""
    results: OptionalSwitch = None
    """Ask for test results to be given. If unset, it follows `message`."""
    referral: OptionalSwitch = None
    """Take a request about a referral. If unset, it follows `message`."""
    prior_authorization: OptionalSwitch = None
    """Take a request about a prior authorization. If unset, it follows `message`."""
    forms: OptionalSwitch = None
    """Take a request for a form or a note. If unset, it follows `message`."""
    records: OptionalSwitch = None
    """Take a request for records. If unset, it follows `message`."""
    billing: OptionalSwitch = None
    """Take a question about a bill. If unset, it follows `message`."""
    update_details: OptionalSwitch = None
    """Take a new address, number or insurance. If unset, it follows `message`."""
    refill_status: OptionalSwitch = None
    """Ask after a refill. If unset, it follows `message`."""
    returning_call: OptionalSwitch = None
    """Tell staff that a patient has rung back. If unset, it follows `message`."""
    sales: OptionalSwitch = None
    """Take a message from someone who is selling. If unset, it follows `message`."""
    questions: bool = False
    """Answer questions from the pages in `practice/`."""
    dose_check: bool = False
    """After a caller mentions a symptom, ask how they take the likeliest drug on their list."""
    recall: bool = False
    """Bring up with a verified patient what they said last time."""
    check_in: bool = False
    """Ring enrolled patients who have consented, to ask how they are."""
    reminder: bool = False
    """Ring patients who have consented, to remind them of a visit."""
    waitlist: bool = False
    """Keep a wait-list, and offer a time that comes free by a call or a text, as the patient has
    agreed."""
    text_confirmation: bool = False
    """Offer a text after each booking. It needs `[sms]`."""

    def is_on(self, flow: str) -> bool:
        """A flow that the clinic has added has no switch."""
        is_on = vars(self).get(flow, True)
        return self.message if is_on is None else bool(is_on)

    @property
    def any(self) -> bool:
        """That a caller to the clinic can use."""
        others = ("recall", "check_in", "reminder", "waitlist", "text_confirmation")
        return any(is_on for name, is_on in vars(self).items() if name not in others)

    @property
    def rings_patients(self) -> bool:
        """By flows that need `outbound.call_back`. The wait-list can leave its calls to staff."""
        return self.check_in or self.reminder

    @property
    def may_ring_patients(self) -> bool:
        return self.rings_patients or self.waitlist

    @property
    def converses(self) -> bool:
        return self.any or self.may_ring_patients


class PracticeSettings(Section):
    schedule_is_real: bool = False
    """Set this only if your staff book in the same schedule as Clinicline. Otherwise the assistant
    takes requests for staff to confirm, and never says "booked"."""
    private_ages: tuple[int, int] = (12, 17)
    """Calls about patients in this range of ages go to staff. A younger patient needs a parent on
    file."""
    controlled_refills: Annotated[Literal["request", "visit", "nurse"], Lowercase] = "request"
    """What a refill of a controlled drug leads to. With `"request"`, it goes to the nurse marked as
    controlled. With `"visit"`, the caller is told that it needs a visit, and is offered one. With
    `"nurse"`, the call is transferred."""
    demo_patients: bool = False
    """Load the demo clinic's fictional patients. Never set this in a real clinic."""
