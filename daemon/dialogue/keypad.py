"""Turns keypad presses into answers. No I/O."""

from clinicline.daemon.dialogue.reception import Ending

_LENGTHS = {"birth_date": 8, "phone": 10, "digits": 20}
_BETWEEN_KEYS_S = 3
_WORDS = {"1": "yes", "2": "no"}
PERSON = "operator"
STOP = "stop calling me"


def typed(text: str, kind: str, *, we_rang: bool) -> str:
    """In a typed call, a lone digit is that key."""
    key = text.strip()
    if we_rang and key == "9":
        return STOP
    return PERSON if key == "0" else _WORDS.get(key, text) if kind == "yes_no" else text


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
        if we_rang and keys == "9":
            return STOP
        if keys == "0" or (kind not in _LENGTHS and "0" in keys):
            return PERSON
        if kind in _LENGTHS:
            return keys.replace("#", "") or None
        if keys == "9" and kind == "intent":
            return Ending.ASKED_FOR_SPANISH
        return _WORDS.get(keys) if kind == "yes_no" else None
