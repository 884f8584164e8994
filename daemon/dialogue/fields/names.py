"""People's names: said, spelt, and compared by their sound."""

import re
from collections.abc import Collection, Iterable

from jellyfish import metaphone
from rapidfuzz import fuzz

from clinicline.daemon.dialogue.fields.birth import MONTH
from clinicline.daemon.dialogue.fields.spoken import plain, spelt_runs, with_digits

ALIKE = 82
_LENIENCY = 0.3
_MAX_WORDS = 5
_MAX_SEARCHED_WORDS = 8
_INTRODUCED = r"\b(?:my (?:full )?name is|my name's|name's|name is)"
_MAYBE_INTRODUCED = r"\b(?:this is|i'm|i am|it's|it is)"
_TITLES = re.compile(r"\b(?:mr|mrs|ms|miss|mister|missus)\b")

Name = tuple[str, ...]


def _key(word: str) -> str:
    return re.sub(r"[^a-z]", "", plain(word))


def _name_words(text: str, not_names: Collection[str]) -> list[str]:
    """The words up to the first that cannot be part of a name."""
    words: list[str] = []
    text = re.split(rf"\b(?:{MONTH} (?:the )?)?\d", with_digits(_TITLES.sub("", text)))[0]
    for word in text.split():
        if word in not_names or (word in ",." and len(words) > 1):
            break
        words += [word] * (word not in ",.")
    return words if len(words) <= _MAX_WORDS else []


def _with_spelling(said: list[str], runs: list[str]) -> Name:
    """Each spelt word replaces the said word that it is most like."""
    for run in runs:
        whole = fuzz.ratio(run, "".join(said))
        nearest = max(said, key=lambda word: fuzz.ratio(word, run), default="")
        if len(said) > 1 and whole > max(70, fuzz.ratio(nearest, run)):
            cut = len(said[0])
            said = [run[:cut], run[cut:]]
        elif len(said) < 2 and fuzz.ratio(nearest, run) < 60:
            said.append(run)
        elif len(runs) == 1 and fuzz.ratio(said[0], run) < 60:
            said = [said[0], run]
        else:
            said[said.index(nearest)] = run
    return tuple(word.title() for word in said if word)


def answered_name(text: str, not_names: Collection[str], earlier: Name = ()) -> Name:
    """From a reply to "what is your name?". One word, or a spelling, completes `earlier`."""
    rest, runs = spelt_runs(text)
    parts = re.search(
        r"first name(?: is|'s)? (\S+) .*?(?:last name|surname)(?: is|'s)? (\S+)", rest
    )
    rest = " ".join(parts.groups()) if parts else re.split(_INTRODUCED, rest)[-1]
    words = re.sub(r"^(?:\S+ ){0,2}for (?:my|our) \S+", "", rest).split()
    while words and (words[0] in not_names or words[0] in ",."):
        words.pop(0)
    said = _name_words(" ".join(words), not_names)
    if earlier and len(said) < 2 and (said or runs):
        first = earlier[0].lower()
        if said and fuzz.ratio(said[0], first) < 60:
            return _with_spelling([first, *said], runs)
        if runs:
            return _with_spelling([word.lower() for word in earlier], runs)
    return _with_spelling(said, runs)


def name_after(cue: str, text: str, not_names: Collection[str], *, surely: bool) -> Name:
    """A full name that follows `cue`. Unless one surely does, it must be written like one."""
    rest, runs = spelt_runs(text)
    for found in re.finditer(f"{cue} (?:, )?", rest):
        words = _name_words(rest[found.end() :], not_names)
        written = re.findall(r"\b[A-ZÀ-Ý][\w'’]*", text)
        capitals = {_key(word) for word in written}
        named = all(_key(word) in capitals for word in (*words[:1], *words[-1:]))
        uncased = text == text.lower() and len(words) == 2
        if len(words) >= 2 and (surely or named or uncased):
            return _with_spelling(words, runs)
    return ()


def own_name(text: str, not_names: Collection[str]) -> Name:
    """One that was not asked for."""
    return name_after(_INTRODUCED, text, not_names, surely=True) or name_after(
        _MAYBE_INTRODUCED, text, not_names, surely=False
    )


def sounds_like(heard: str, word: str) -> float:
    """From 0 to 100, which is for the same spelling."""
    heard, word = _key(heard), _key(word)
    spelt = fuzz.ratio(heard, word)
    same_sound = fuzz.ratio(metaphone(heard), metaphone(word))
    # Metaphone drops the vowels, so some letters must agree too.
    return max(spelt, min(same_sound * 0.95, spelt + 35))


def likeness(
    heard: Name, given_names: Iterable[str], family_name: str, *, lenient: bool = False
) -> float:
    """That of the worse half. Recognisers split names anywhere, so every split is tried.

    If `lenient`, a good first name makes up a little for the last. Never the reverse: twins.
    """
    best, given_names = 0.0, list(given_names)
    for words in {heard, heard[:1] + heard[-1:], heard[::-1]}:
        letters = _key("".join(words))
        for cut in range(1, len(letters)):
            family = sounds_like(letters[cut:], family_name)
            if family + _LENIENCY * (100 - family) > best:
                given = max(sounds_like(letters[:cut], name) for name in given_names)
                best = max(best, min(given, family + lenient * _LENIENCY * (given - family)))
    return best


def is_called(heard: Name, given_names: Iterable[str], family_name: str) -> bool:
    """Stricter, for a name that comes with no birth date: Mario is not Maria, nor Paula Paul."""

    def ending(name: str) -> str:
        last = re.sub(r"h$|(?<=[^aeiou])e$", "", _key(name))[-1:]
        return last if last in "ao" else ""

    fitting = [name for name in given_names if ending(name) == ending(heard[0])]
    return bool(fitting) and likeness(heard, fitting, family_name) >= ALIKE


def best_stretch(text: str, given_names: Iterable[str], family_name: str) -> float:
    """The likeness of any few words: "Priya Sharma" may be written as "pre your charmer"."""
    words = re.findall(r"[\w']+", plain(text))[:_MAX_SEARCHED_WORDS]
    stretches = (
        tuple(words[start:end])
        for start in range(len(words))
        for end in range(start + 1, min(len(words), start + _MAX_WORDS - 1) + 1)
    )
    given_names = list(given_names)
    return max((likeness(s, given_names, family_name, lenient=True) for s in stretches), default=0)
