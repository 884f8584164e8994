"""How an insurer that a caller names relates to one on the clinic's list."""

import re
from enum import Enum, auto

from jellyfish import metaphone
from rapidfuzz.distance import Levenshtein

_STATES = (
    "alabama|alaska|arizona|arkansas|california|colorado|connecticut|delaware|florida|georgia"
    "|hawaii|idaho|illinois|indiana|iowa|kansas|kentucky|louisiana|maine|maryland|massachusetts"
    "|michigan|minnesota|mississippi|missouri|montana|nebraska|nevada|new hampshire|new jersey"
    "|new mexico|new york|north carolina|north dakota|ohio|oklahoma|oregon|pennsylvania"
    "|rhode island|south carolina|south dakota|tennessee|texas|utah|vermont|washington"
    "|west virginia|virginia|wisconsin|wyoming"
)
# One word for each thing, however it is abbreviated, spaced or misheard.
_SAME_AS = [
    (re.compile(rf"\b(?:{pattern})\b"), word)
    for pattern, word in (
        (r"b ?c ?b ?s|blue ?cross(?: and)?(?: blue ?shield)?", "bluecross"),
        (r"blue shield", "blueshield"),
        (r"u ?h ?c|united ?health(?: ?care)?", "united"),
        (r"(?:etna|edna|atna|aetna)s?", "aetna"),
        (r"try ?care|tri care", "tricare"),
        (r"med[aie] ?care", "medicare"),
        (r"med[aie] ?(?:caid|cade|cate|kaid)|medic aid", "medicaid"),
        (r"medi cal", "medical"),
        (r"part c|advantage", "advantage"),
        (r"medi ?gap|supplement(?:al)?", "medicare supplement"),
        (r"p p o", "ppo"),
        (r"h m o", "hmo"),
        (r"parts? [ab](?: and b)?|original|traditional|regular|straight", ""),
        (r"health ?care|health|insurance|plans?|coverage|company|inc|permanente", ""),
        (r"the|of|my|a|an|and|through|from|with", ""),
    )
]
# A public programme, or an insurer's plan within one, is contracted apart from the insurer.
_PROGRAMMES = {"medicare", "medicaid", "medical", "advantage", "supplement", "chip", "dual"}
_PROGRAMMES |= {"community", "better", "marketplace", "exchange"}
_STATE_WORDS = set(_STATES.replace(" ", "").split("|"))
_BLUE_BRANDS = {"anthem", "horizon", "highmark", "carefirst", "premera", "regence", "empire"}
_SHORTEST_MISHEARD = 5


class Relation(Enum):
    EXACT = auto()
    SAME = auto()  # such as "Blue Cross" for "Blue Cross Blue Shield of Texas"
    ITS_PLAN = auto()  # the listed one is a plan of the one that was named
    ITS_INSURER = auto()  # the one that was named is a commercial plan of the listed one
    NONE = auto()


def _words(name: str) -> set[str]:
    text = " ".join(re.findall(r"[^\W_]+", re.sub("['\u2019]", "", name.lower())))
    text = re.sub(rf"\b(?:{_STATES})\b", lambda state: state[0].replace(" ", ""), text)
    for pattern, word in _SAME_AS:
        text = pattern.sub(word, text)
    return set(text.split())


def _sounds_like(heard: str, listed: str) -> bool:
    """Medicare, Medicaid and Medica are a letter or two apart, so none is ever guessed."""
    if heard == listed:
        return True
    if min(len(heard), len(listed)) < _SHORTEST_MISHEARD or "medi" in (heard[:4], listed[:4]):
        return False
    return metaphone(heard) == metaphone(listed) and Levenshtein.distance(heard, listed) <= 2


def relation(named: str, listed: str) -> Relation:
    if re.sub(r"\W", "", named.lower()) == re.sub(r"\W", "", listed.lower()):
        return Relation.EXACT
    theirs = _words(listed)
    said = {next((w for w in theirs if _sounds_like(word, w)), word) for word in _words(named)}
    shared = said & theirs
    if not shared - _STATE_WORDS:
        return Relation.NONE
    if said == theirs:
        return Relation.EXACT
    harmless = _STATE_WORDS | _BLUE_BRANDS if "bluecross" in shared else _STATE_WORDS
    # Most practices that take an insurer take its PPO.
    if "ppo" not in theirs and theirs - said <= harmless and not said & _PROGRAMMES:
        said.discard("ppo")
    if said <= theirs:
        rest = theirs - said - harmless
        is_same = not rest or (rest == {"bluecross"} and said <= _BLUE_BRANDS)
        return Relation.SAME if is_same else Relation.ITS_PLAN
    if theirs < said and said - theirs <= harmless:
        return Relation.SAME
    if theirs < said and not said & _PROGRAMMES:
        return Relation.ITS_INSURER
    return Relation.NONE


def separate(named: str) -> list[str]:
    """As in "Aetna or Cigna"."""
    return [part for part in re.split(r"(?i),| or | and (?!blue|b\b)", named) if _words(part)]
