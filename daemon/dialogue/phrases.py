"""phrases.toml: what the agent says."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from clinicline.config import Section, read_toml, validated


def _speakable(text: str) -> str:
    if unknown := re.search(r"\{[^}]*\}?", text):
        raise ValueError(f"{unknown[0]} stands for nothing. Only {{clinic}} is filled in")
    if not re.search(r"\w", text):
        raise ValueError("this would be silence. Write the words to say")
    return text


Phrase = Annotated[str, Field(max_length=600), AfterValidator(_speakable)]


class Phrases(Section):
    greeting: Phrase
    no_speech: Phrase
    no_audio: Phrase
    to_staff: Phrase
    to_staff_unheard: Phrase
    leave_message: Phrase
    will_call_back: Phrase
    press_to_accept: Phrase
    press_to_keep: Phrase
    not_understood: Phrase
    to_staff_spanish: Phrase
    answer_by_key: Phrase
    after_no: Phrase
    nurse_will_call_back: Phrase


def load_phrases(path: Path, clinic: str) -> Phrases:
    filled = {
        key: text.replace("{clinic}", clinic) if isinstance(text, str) else text
        for key, text in read_toml(path).items()
    }
    return validated(Phrases, lambda: Phrases(**filled), lambda _: path)
