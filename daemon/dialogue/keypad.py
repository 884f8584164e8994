"""Turns keypad presses into answers. No I/O."""

from clinicline.daemon.dialogue.nlu.frame import Frame
from clinicline.daemon.dialogue.reception import Ending

_LENGTHS = {"birth_date": 8, "phone": 10, "digits": 20}
_BETWEEN_KEYS_S = 3
_WORDS = {"1": "yes", "2": "no"}
PERSON = "operator"
STOP = "stop calling me"
_FRAMES = {
    "yes": Frame(answers={"yes": 1}),
    "no": Frame(answers={"no": 1}),
    PERSON: Frame(labels={"person": 1}),
}


def frame_of(answer: str) -> Frame:
    """Keys need no model. Digits mean nothing but themselves."""
    return _FRAMES.get(answer, Frame())


def single_key(key: str, kind: str, *, we_rang: bool) -> str | Ending | None:
    """What one key means after a question of this kind, if anything."""
    if key == "0":
        return PERSON
    if key == "9" and we_rang:
        return STOP
    if key == "9" and kind == "intent":
        return Ending.ASKED_FOR_SPANISH
    return _WORDS.get(key) if kind == "yes_no" else None


class KeyedAnswer:
    def __init__(self) -> None:
        self.keys = ""
        self._pressed_at = 0.0

    def press(self, key: str, now: float) -> None:
        self.keys = "" if key == "*" else (self.keys + key)[:30]
        self._pressed_at = now

    def take(self, kind: str, now: float, *, we_rang: bool = False) -> str | Ending | None:
        """A birth date may begin with 0, so there 0 asks for a person only when nothing follows."""
        keys = self.keys
        if kind in _LENGTHS:
            length = _LENGTHS[kind] + (kind == "phone" and keys[:1] == "1")
            if "#" not in keys and len(keys) < length and now - self._pressed_at < _BETWEEN_KEYS_S:
                return None
        self.keys = ""
        if meaning := single_key(keys, kind, we_rang=we_rang):
            return meaning
        if kind in _LENGTHS:
            return keys.replace("#", "") or None
        return PERSON if "0" in keys else None
