"""The prompts that tell the speech recogniser what to expect on an outbound call.

Whisper sometimes repeats its prompt as if it had been spoken. So no prompt contains a number, and
a prompt for a person's speech names no identifier unless we have just given it.
"""

import re
from collections.abc import Sequence

from clinicline.daemon.settings.content.outbound import ItemKind
from clinicline.models.hypothesis import Steer

_BEAMS = 3
RECORDING = Steer(
    "Phone menu words: press, pound key, medical records, claims, member ID, NPI.", fits_window=True
)
_PROMPTS: dict[ItemKind, str] = {
    "fax_or_email": "Our fax number, or email at dot org, dot com.",
    "code": "The reference number, with B as in boy.",
    "money": "The claim paid, in dollars and cents.",
    "date": "Monday, Tuesday, Wednesday, Thursday, Friday, Saturday, Sunday or tomorrow.",
    "duration": "It takes some business days.",
    "choices": "Office notes, lab results, imaging, operative reports, immunizations.",
    "choice": "Paid, denied, pending. In house, third party.",
}
_NUMERIC = ("fax_or_email", "code", "money")


def steer_for(kind: ItemKind | None, failures: int, last_reply: Sequence[str]) -> Steer:
    """The prompt changes after each failure, or the same words would be misheard the same way."""
    expected = _PROMPTS.get(kind, "") if kind else ""
    question = ""
    if last_reply and not re.search(r"\d", last_reply[-1]):
        question = last_reply[-1]
    first = f"{expected} {question}".strip() or "Okay, and can I get that?"
    prompts = (first, f"An office, on the phone. {question}".strip(), "Okay.")
    as_words = kind in _NUMERIC and failures % 3 == 2
    return Steer(prompts[failures % 3], as_words, _BEAMS, fits_window=not failures)
