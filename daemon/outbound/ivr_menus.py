"""Parses the transcript of an IVR menu into its options, allowing for speech recognition errors."""

import re
from dataclasses import dataclass

from rapidfuzz import fuzz

from clinicline.daemon.lang.en.normalise import plain

# Each DTMF key, by the words that the recogniser writes for it.
_KEYS = {
    word: key
    for key, words in {
        "0": "zero oh o",
        "1": "one won",
        "2": "two to too you",
        "3": "three free tree",
        "4": "four for fore",
        "5": "five",
        "6": "six sex",
        "7": "seven",
        "8": "eight ate",
        "9": "nine",
        "*": "star start asterisk",
        "#": "pound hash",
    }.items()
    for word in (key, *words.split())
}
_KEY = "|".join(word for word in _KEYS if word.isalnum())
_DIGIT = r"(?:\d|one|two|three|four|five|six|seven|eight|nine)"
_PRESS = re.compile(
    r"\b(?:press(?:ed|es|ing)?(?: or say)?|dial(?:ed|ing)?|push|hit|select|choose"
    # As "press" and "dial" are misheard.
    r"|plus|precious|stress|dress|dile|style"
    rf"|(?:or|enter)(?= {_DIGIT} (?:for|to|if|[.,]) ))"
    r"(?: ,)?(?: (?:the|number|option|extension))* "
    # "Dial nine one one" is no option.
    rf"(?!911|988|933)({_KEY}|\d{{2,4}})\b(?: (?:key|sign|now))?"
    r"(?!(?: ,)? (?:one|1)(?: ,)? (?:one|1)\b)"
)
# "Press 1 for visits, 2 for billing".
_BARE_KEY = re.compile(rf"(?<=[,.] )(?={_DIGIT} (?:for|to|if) [a-z])")
# "Press 5 for dispatch" is written as "Press 5-4 dispatch".
_LEAD_AS_A_DIGIT = re.compile(
    r"\b((?:press|dial) \d)(?:-| , | )([24]) (?:, )?(?!for |to |if )(?=[a-z])"
)
# And "For billing, press 1" as "4 billing press 1".
_OPENS_WITH_A_DIGIT = re.compile(r"(^|\. )([24]) (?!for |to |if )(?=[a-z][^.]*\b(?:press|dial) )")
_SOUNDS_LIKE = {"4": "for", "2": "to"}
# The words that lead into an option's label.
_LEADS = r"(?:for|to|if|para)"
_LEAD = re.compile(rf"\b{_LEADS}\b")
_PREAMBLE = re.compile(
    r"\b(?:for (?:calling|holding|quality)|welcome to|listen(?: carefully)? to"
    r"|if this is an? [\w ]*emergency)\b"
)
_SAY = re.compile(r"\bsay (?:, )?(?:(?:something|things) like (?:, )?)?([^.]+)")
_ENTRY = r"\b(?:enter|key in|input|then|finished|done)\b|^$"
_LONGEST_SPOKEN_WORDS = 5
_SAME_LABEL = 70


@dataclass(frozen=True)
class Option:
    label: str
    key: str = ""
    words: str = ""  # to say, if it has no key

    def is_like(self, other: "Option") -> bool:
        return fuzz.ratio(self.label, other.label) >= _SAME_LABEL

    def is_same(self, other: "Option") -> bool:
        return self.key == other.key and self.is_like(other)


def _clean_label(label: str) -> str:
    words = " ".join(re.findall(r"[\w']+", label))
    return re.sub(rf"^(?:(?:or|and|please) )*(?:{_LEADS} )?|(?: (?:or|and|please))+$", "", words)


def _label_before(text: str) -> str:
    """The label before a key, as in "For billing, press". A full stop may come before "press"."""
    sentence = _PREAMBLE.split(text.rstrip(" .,").rpartition(" . ")[2])[-1]
    lead = _LEAD.search(sentence)
    return sentence[lead.start() :] if lead else ""


def _dtmf_options(text: str) -> list[Option]:
    presses = list(_PRESS.finditer(text))
    options: list[Option] = []
    start = 0
    for press, following in zip(presses, [*presses[1:], None], strict=False):
        before = text[start : press.start()]
        after = text[press.end() : following.start() if following else None].partition(" . ")[0]
        after = "" if after.lstrip().startswith(".") else after
        label = _label_before(before)
        start = press.end()
        # "Press four for billing" can come back as "press for billing".
        leads_on = re.match(rf"[ ,]*(?:{_LEADS}|is)\b", after) or press[1] in ("for", "to")
        opens_sentence = not _clean_label(before.rpartition(" . ")[2]) or before.rstrip().endswith(
            "."
        )
        if leads_on and _clean_label(after) and (not label or (opens_sentence and not options)):
            label = after
            start = press.end() + len(after)
        elif not label:
            label = before.rstrip(" .,").rpartition(" . ")[2]
        options.append(Option(_clean_label(label), _KEYS.get(press[1], press[1])))
    return options


def _spoken_options(text: str) -> list[Option]:
    options = []
    for found in _SAY.finditer(text):
        lead = _label_before(text[: found.start()].rpartition(" . ")[2]).partition(" say ")[0]
        parts = filter(
            None, map(_clean_label, re.split(r" , | or |\bsay\b", found[1].split(" for ")[0]))
        )
        choices = [words for words in parts if len(words.split()) <= _LONGEST_SPOKEN_WORDS]
        for words in choices:
            label = f"{_clean_label(lead)} {words}".strip() if len(choices) == 1 else words
            options.append(Option(label, words=words))
    return options


def options_in(text: str) -> list[Option]:
    """Each option once, even if the menu has begun to repeat."""
    text = plain(text.replace("*", " star ").replace("#", " pound "))
    for misheard in (_LEAD_AS_A_DIGIT, _OPENS_WITH_A_DIGIT):
        text = misheard.sub(lambda heard: f"{heard[1]} {_SOUNDS_LIKE[heard[2]]} ", text)
    if first := _PRESS.search(text):
        text = text[: first.end()] + _BARE_KEY.sub("press ", text[first.end() :])
    # "Then press pound" ends an entry.
    keyed = {
        o.key: o for o in _dtmf_options(text) if o.key != "#" or not re.search(_ENTRY, o.label)
    }
    spoken = [] if len(keyed) > 1 else _spoken_options(text)
    return [*keyed.values(), *dict.fromkeys(spoken)]


def without_options(text: str) -> str:
    return " . ".join(part for part in plain(text).split(" . ") if not _PRESS.search(part))


def has_looped(text: str) -> bool:
    """Whether the menu has started again. Some repeat with hardly a pause."""
    options = _dtmf_options(plain(text))
    return any(option.is_same(options[0]) for option in options[2:])
