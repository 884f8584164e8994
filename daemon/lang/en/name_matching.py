"""Whether the name that a caller gave is a name on file. Being near it is not enough."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from nicknames import NickNamer

from clinicline.daemon.lang.en.names import Name, Spelt

_SUFFIXES = ("jr", "sr", "junior", "senior", "ii", "iii", "iv")
# Unicode does not take these apart into a letter and an accent.
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "æ": "ae", "œ": "oe", "\u0131": "i"}
)
# Ways of writing one sound. Unlike Metaphone they keep the vowels: Wang is not Wong.
_ONE_SOUND = [
    (re.compile(pattern), sound)
    for pattern, sound in (
        (r"^mac(?=[^aeiouyhk])", "mc"),
        (r"ph", "f"),
        (r"c(?=[eiy])", "s"),
        (r"ck|ch(?=[lr])|c(?!h)", "k"),
        (r"(?<=[aeiou])h(?![aeiouy])", ""),
        (r"(?<=[^aeiou])(?:ey|ie)$|(?<=.)y", "i"),
        (r"(?<=nn)e$", ""),
        (r"(?<=...)ow$", "o"),
        (r"([^aeiou])\1", r"\1"),
        (r"ar(?=[aeiou])", "er"),
        (r"dt$", "t"),
        (r"(?<=[aeiou])z$", "s"),
        (r"(?<=...)sen$", "son"),
        (r"mpson$", "mson"),
        (r"burg$", "berg"),
    )
]


def letters(text: str) -> str:
    """Case, accents, hyphens, apostrophes and spaces make no difference to a name."""
    parts = unicodedata.normalize("NFKD", text.casefold().translate(_PLAIN_LETTERS))
    return "".join(each for each in parts if each.isalpha() and unicodedata.category(each) != "Lm")


def _sound(word: str) -> str:
    for pattern, sound in _ONE_SOUND:
        word = pattern.sub(sound, word)
    return word


def _forms_on_file(name: str) -> set[str]:
    """As it stands, and without an initial or a "Jr."."""
    words = [letters(word) for word in name.replace(",", " ").split()]
    rest = (word for word in words[1:] if len(word) > 1 and word not in _SUFFIXES)
    return {"".join(words), "".join([*words[:1], *rest])} - {""}


def _first_and_last(heard: Name) -> Iterator[tuple[Name, Name]]:
    """Either way round, without a middle name, and as in "Kowalski, Robert Kowalski"."""
    bare = tuple(dict.fromkeys(word for word in heard if letters(word) not in _SUFFIXES))
    for words in (heard, bare, bare[:1] + bare[1:][-1:]):
        for cut in range(1, len(words)):
            yield words[:cut], words[cut:]
            yield words[cut:], words[:cut]


class NameMatcher:
    def __init__(self, homophones: Iterable[str]) -> None:
        """Each is a group of names that are said alike, such as "Steven/Stephen"."""
        groups = ([_sound(letters(name)) for name in group.split("/")] for group in homophones)
        self._usual_sound = {sound: group[0] for group in groups for sound in group}
        self._nicknames = NickNamer()

    def with_nicknames(self, given_names: Iterable[str]) -> list[str]:
        """Kathy for Katherine, and Katherine for a Kathy on file, but not Kate for that Kathy."""
        names = list(given_names)
        firsts = [letters(name.split()[0]) for name in names if name.strip()]
        tables = (self._nicknames.nicknames_of, self._nicknames.canonicals_of)
        return [*names, *(other for first in firsts for find in tables for other in find(first))]

    def _is_part(self, heard: Name, on_file: set[str]) -> bool:
        given = letters("".join(heard))
        if any(isinstance(word, Spelt) for word in heard):
            return given in on_file
        sounds = [_sound(each) for each in (given, *on_file)]
        said, *known = (self._usual_sound.get(sound, sound) for sound in sounds)
        return said in known

    def is_same(self, heard: Name, given_names: Iterable[str], family_name: str) -> bool:
        """A word that was spelt has the same letters, and one that was said the same sound."""
        firsts = {form for name in given_names for form in _forms_on_file(name)}
        lasts = _forms_on_file(family_name)
        if letters("".join(heard)) in {first + last for first in firsts for last in lasts}:
            return True
        return any(
            self._is_part(first, firsts) and self._is_part(last, lasts)
            for first, last in _first_and_last(heard)
        )
