"""What the recogniser is told to expect.

Whisper may recite its prompt. So none has a number, and none for a person names an identifier
that has not just been given.
"""

import re
from collections.abc import Sequence

from clinicline.models.hypothesis import Steer

_BEAMS = 3
RECORDING = Steer(
    "Phone menu words: press, pound key, medical records, claims, member ID, NPI.", fits_window=True
)
_EXPECTING = {
    "fax_or_email": "Our fax number, or email at dot org, dot com.",
    "code": "The reference number, with B as in boy.",
    "money": "The claim paid, in dollars and cents.",
    "date": "Monday, Tuesday, Wednesday, Thursday, Friday, Saturday, Sunday or tomorrow.",
    "duration": "It takes some business days.",
    "choices": "Office notes, lab results, imaging, operative reports, immunizations.",
    "choice": "Paid, denied, pending. In house, third party.",
}
_NUMERIC = ("fax_or_email", "code", "money")


def steer_for(kind: str, failures: int, last_reply: Sequence[str]) -> Steer:
    """Each try listens differently, or the same words would be misheard in the same way."""
    expected = _EXPECTING.get(kind, "")
    ours = "".join(last_reply[-1:])
    ours = "" if re.search(r"\d", ours) else ours
    first = f"{expected} {ours}".strip() or "Okay, and can I get that?"
    prompts = (first, f"An office, on the phone. {ours}".strip(), "Okay.")
    as_words = kind in _NUMERIC and failures % 3 == 2
    return Steer(prompts[failures % 3], as_words, _BEAMS, fits_window=not failures)
