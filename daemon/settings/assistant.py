"""The [flows] and [practice] sections of clinicline.toml: what the assistant does itself."""

from clinicline.config import Section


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
        return bool(vars(self)[flow])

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
    demo_patients: bool = False
    """Load the demo clinic's fictional patients. Never set this in a real clinic."""
