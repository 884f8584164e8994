"""The prompts that tell an adapted Whisper what the caller was asked."""

from enum import StrEnum


class Question(StrEnum):
    """The adapters were trained on these very words. A caller never hears them."""

    OPEN = "How can I help?"
    NAME = "What is the name?"
    BIRTH_DATE = "Date of birth?"
    NUMBER = "What is the number?"
    YES_NO = "Is that right?"
    ANYTHING_ELSE = "Anything else?"
    DAY = "Which day or time?"
    MEDICATION = "Which medicine?"
    STORY = "Tell me more."
