"""Guards against Whisper's two habits on short audio: reciting its prompt, and looping."""

import re

# When Whisper recites, it starts at the top, so the top says nothing clinical.
_OPENING = "A call to the clinic."
_RECITED_TERMS = 3
_LOOP = re.compile(r"(?<!\S)(\S.*?[^\s.,?!])[.,?!]*(?: \1[.,?!]*(?!\S)){2,}", re.IGNORECASE)


def _spaced(text: str) -> str:
    return " " + " ".join(re.findall(r"[\w']+", text.lower())) + " "


class Prompt:
    def __init__(self, vocabulary: list[str]) -> None:
        self.text = f"{_OPENING} {', '.join(vocabulary)}."
        self._words = set(_spaced(self.text).split())
        self._terms = [_spaced(term) for term in vocabulary]
        runs = zip(*(vocabulary[start:] for start in range(_RECITED_TERMS)), strict=False)
        self._recitals = [_spaced(_OPENING), *(_spaced(" ".join(run)) for run in runs)]

    def may_be_echoed_in(self, text: str, *, doubtful: bool) -> bool:
        """True if `text` is to be believed only when Whisper writes it again unprompted."""
        spaced = _spaced(text)
        if any(recital in spaced for recital in self._recitals):
            return True
        has_term = any(term in spaced for term in self._terms)
        return has_term and (doubtful or self._words.issuperset(spaced.split()))


def without_repeats(text: str) -> str:
    """Keeps one of a phrase written three times or more. Repeated digits are real, and stay."""
    return _LOOP.sub(lambda loop: loop[1] if " " in loop[1] else loop[0], text)
