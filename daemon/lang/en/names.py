"""People's names: as they are said and spelt."""

import re
from collections.abc import Collection

from jellyfish import metaphone
from rapidfuzz import fuzz
from rapidfuzz.distance import Levenshtein

from clinicline.daemon.lang.en.birth_dates import MONTH
from clinicline.daemon.lang.en.normalise import plain, spelt_runs, with_digits

ALIKE = 82
_WAS_ASKED_FOR = 8  # in favour of the whole name, over one part of it
_SOUNDS_THE_SAME = 90
_MAX_WORDS = 5
_INTRODUCED = r"\b(?:my (?:full )?name is|my name's|name's|name is)"
_TITLES = re.compile(r"\b(?:mr|mrs|ms|miss|mister|missus)\b")
# One of these begins a last name, so "Ingrid, Van Dyke" is not a Mr. Dyke who is called Van.
_PARTICLES = ("van", "von", "de", "del", "la", "st")
_CAPITALISED = re.compile(r"[A-ZÀ-Ý][\w'’-]*[a-zà-ÿ](?: [A-ZÀ-Ý][\w'’-]*[a-zà-ÿ])+")

Name = tuple[str, ...]


class Spelt(str):
    """A word of a name whose letters the caller gave, and not only its sound."""

    __slots__ = ()


def _key(word: str) -> str:
    return re.sub(r"[^a-z]", "", plain(word))


def _name_words(text: str, not_names: Collection[str]) -> list[str]:
    """The words up to the first that cannot be part of a name."""
    words: list[str] = []
    text = re.split(rf"\b(?:{MONTH} (?:the )?)?\d", with_digits(_TITLES.sub("", text)))[0]
    for word in text.split():
        if word in not_names or (word in ",." and len(words) > 1):
            break
        if word not in ",.":
            words.append(word)
    return words if len(words) <= _MAX_WORDS else []


def _in_two(run: str, like: list[str]) -> list[str]:
    """A whole name that was spelt in one breath, cut as the name that was said."""
    first = like[0]
    last = "".join(like[1:])

    def misfit(at: int) -> tuple[int, int]:
        edits = Levenshtein.distance(run[:at], first) + Levenshtein.distance(run[at:], last)
        return edits, abs(at - len(first))

    cut = min(range(1, len(run)), key=misfit)
    return [Spelt(run[:cut]), Spelt(run[cut:])]


def _like(word: str, changed: str) -> str:
    return Spelt(changed) if isinstance(word, Spelt) else changed


def _spells(run: str, word: str) -> bool:
    """Kathryn spells "Catherine", but Garcia does not spell "Maria"."""
    begins_alike = metaphone(run)[:1] == metaphone(word)[:1]
    return fuzz.ratio(word, run) >= (60 if begins_alike else 75)


def _with_spelling(said: list[str], runs: list[str]) -> Name:
    """Each spelt word replaces the said word that it is most like."""
    if said and len(runs) == 2 and fuzz.ratio(*runs) >= ALIKE:
        # An unfamiliar name that is said and then spelt can be written as letters both times.
        runs = runs[1:]
    elif said and len(runs) == 2 and not any(_spells(runs[0], word) for word in said):
        # The first name was said, so both parts are the last name.
        runs = ["".join(runs)]
    elif len(said) == len(runs) == 2 and "".join(runs) == "".join(said):
        # Both were said and spelt, and the saying shows best where the first one ends.
        runs = ["".join(runs)]
    for run in map(Spelt, runs):
        whole = fuzz.ratio(run, "".join(said))
        nearest = max(said, key=lambda word: fuzz.ratio(word, run), default="")
        if len(said) > 1 and whole > max(70, fuzz.ratio(nearest, run)):
            said = _in_two(run, said)
        elif len(said) < 2 and fuzz.ratio(nearest, run) < 60:
            said.append(run)
        elif len(runs) == 1 and fuzz.ratio(said[0], run) < 60:
            said = [said[0], run]
        else:
            said[said.index(nearest)] = run
    return tuple(_like(word, word.title()) for word in said if word)


def _labelled(rest: str, not_names: Collection[str]) -> list[str]:
    """As in "first name David, last name Goldberg", or "Goldberg, first name David"."""
    first = re.search(r"\b(?:first|given) name(?: is|'s)?(?: ,)? (\S+)", rest)
    last = re.search(r"\b(?:(?:last|family) name|surname)(?: is|'s)?(?: ,)? (\S+)", rest)
    if not (label := first or last):
        return []
    others = [
        word for word in rest.replace(label[0], ",").split() if word not in (*not_names, *",.")
    ]
    other = last[1] if first and last else "".join(others[-1:])
    words = [label[1], other] if first else [other, label[1]]
    return [word for word in words if word not in ("", ",", ".") and word not in not_names]


def _capitalised(text: str, not_names: Collection[str]) -> list[str]:
    """The last full name that is written as one, whatever words lead up to it."""
    for run in reversed(_CAPITALISED.findall(text)):
        words = _TITLES.sub("", plain(run)).split()
        if 1 < len(words) <= _MAX_WORDS and not any(word in not_names for word in words):
            return _name_words(plain(run), not_names)
    return []


def _said_name(text: str, rest: str, not_names: Collection[str]) -> list[str]:
    if labelled := _labelled(rest, not_names):
        return labelled
    words = re.sub(r"^(?:\S+ ){0,2}for (?:my|our) \S+", "", re.split(_INTRODUCED, rest)[-1]).split()
    while words and (words[0] in not_names or words[0] in ",."):
        words.pop(0)
    said = _name_words(" ".join(words), not_names)
    written = _capitalised(text, not_names)
    is_whole = len(written) > 1 and " ".join(written) in rest
    is_whole = is_whole and not (written[0] in _PARTICLES and said[1:] == written)
    if is_whole and (len(said) < 2 or said[0] not in written):
        return written
    # "Helen, Helen O'Brien"
    return said[1:] if len(said) > 2 and said[0] in said[1:] else said


def answered_name(text: str, not_names: Collection[str], earlier: Name = ()) -> Name:
    """From a reply to "what is your name?". One word, or a spelling, completes `earlier`."""
    rest, runs = spelt_runs(text)
    said = _said_name(text, rest, not_names)
    if earlier and len(said) < 2 and (said or runs):
        first, *others = (_like(word, word.lower()) for word in earlier)
        if said and fuzz.ratio(said[0], first) < 60:
            return _with_spelling([first, *said], runs)
        if runs:
            return _with_spelling([first, *others], runs)
    return _with_spelling(said, runs)


def respelt_name(text: str, not_names: Collection[str], misheard: Name) -> Name:
    """From a reply to "spell the first name, and then the last", which may spell only one."""
    name = answered_name(text, not_names)
    if len(name) != 1 or not isinstance(name[0], Spelt) or len(misheard) < 2:
        return name
    run = name[0].lower()
    said = [_key(word) for word in misheard]
    as_first = fuzz.ratio(run, said[0])
    as_last = fuzz.ratio(run, "".join(said[1:]))
    whole = "".join(said)
    nearest = max(as_first, as_last)
    # A name that was wholly misheard still shows about how long it is.
    is_long = abs(len(run) - len(whole)) < min(abs(len(run) - len(word)) for word in said)
    if fuzz.ratio(run, whole) + _WAS_ASKED_FOR < nearest and (nearest >= 60 or not is_long):
        return name if as_first > as_last else (misheard[0], name[0])
    return tuple(Spelt(part.title()) for part in _in_two(run, said))


def sounds_like(heard: str, word: str) -> float:
    """From 0 to 100, which is for the same spelling."""
    heard = _key(heard)
    word = _key(word)
    spelt = fuzz.ratio(heard, word)
    same_sound = fuzz.ratio(metaphone(heard), metaphone(word))
    # Metaphone drops the vowels, so some letters must agree too.
    return max(spelt, min(same_sound * 0.95, spelt + 35))


def passes_for(one: Name, other: Name) -> bool:
    """Two hearings of the same speech that a read-back would not tell apart: Alveras, Alvarez."""
    return len(one) == len(other) and min(map(sounds_like, one, other)) >= _SOUNDS_THE_SAME
