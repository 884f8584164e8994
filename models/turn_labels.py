"""What the turn encoder is told and can say. config/lang/en/turns/README.md defines each."""

from enum import StrEnum, auto


class Context(StrEnum):
    """The kind of question that a turn answers."""

    OPEN = auto()
    ANYTHING_ELSE = auto()
    IDENTITY = auto()
    CONFIRM = auto()
    OFFER = auto()
    CHOICE = auto()
    WHEN = auto()
    REASON = auto()
    MEDICATION = auto()
    DETAIL = auto()


# Any words may answer these, so a request that is said there is seldom one.
FREE_CONTEXTS = (Context.REASON, Context.DETAIL, Context.MEDICATION)

REQUESTS = (
    *("book", "symptom", "reschedule", "cancel", "next_visit", "confirm_visit", "running_late"),
    *("waitlist", "refill", "refill_status", "results", "referral", "prior_authorization"),
    *("forms", "records", "billing", "update_details", "returning_call", "message"),
    *("new_patient", "intake", "sales", "professional", "critical_result", "clinical", "person"),
)
QUESTIONS = (
    *("ask_hours", "ask_address", "ask_providers", "ask_insurance", "ask_visit", "ask_other"),
    "recap",
)
ACTS = (
    *("repeat", "slower", "wait", "hello", "thanks", "goodbye", "more", "bot", "never_mind"),
    *("correction", "another", "why"),
)
DETAILS = (
    *("for_other", "for_self", "several", "all_visits", "out", "deliver", "pick_up"),
    *("any_provider", "other_provider", "woman", "man", "earlier", "later", "other_day"),
    *("other_time", "last_slot", "same_day", "same_time", "text", "video", "in_person"),
)
# Any number of these may hold at once.
LABELS = (*REQUESTS, *QUESTIONS, *ACTS, *DETAILS)
# Exactly one of these holds for a turn, and one tag for each token. The first is the default.
ANSWERS = ("none", "yes", "no", "unsure", "first", "second")
TAGS = (
    *("none", "want", "not", "visit", "provider", "not_provider", "reason", "drug", "pharmacy"),
    *("supply", "item", "late", "insurer", "me", "patient", "relation", "born"),
)
