"""Recovers dictated codes, fax numbers and email addresses from a speech recogniser's text."""

import re
from collections.abc import Collection, Iterable, Iterator

from rapidfuzz import fuzz, process

from clinicline.daemon.lang.en.normalise import phone_number, plain, with_digits
from clinicline.daemon.settings.types import EMAIL

_ALPHABET = (
    "alpha bravo charlie delta echo foxtrot golf hotel india juliet kilo lima mike november oscar "
    "papa quebec romeo sierra tango uniform victor whiskey xray yankee zulu"
)
_LETTERS = {word: word[0] for word in f"{_ALPHABET} bee dee jay kay tee zee".split()}
# The word is heard better than its letter: "K as in king" comes back as "KS in King".
_AS_IN = re.compile(
    r"(?i)(?:\b(?:[a-z]|(?-i:[A-Z]{2,3})|and|he|she|see|be|are)\W+)?"
    r"\b(?:as|has|is|says|[a-z]'?s) [ia]n ([a-z])[a-z']+"
    r"|\b[a-z] (?:for|like) ([a-z])[a-z]{2,}"
)
_SOUND_ALIKE = {"to": "2", "too": "2", "for": "4", "free": "3", "won": "1", "ate": "8", "oh": "0"}
_SOUNDS_LIKE_A_DIGIT = re.compile(rf"(?:(?<=\d )|(?<=letter\w ))({'|'.join(_SOUND_ALIKE)})(?= \d)")
_PUNCTUATION = {"dot": ".", "period": ".", "underscore": "_", "dash": "-", "hyphen": "-"}
_ENDINGS = ("com", "org", "net", "edu", "gov", "us", "health", "care", "example", "info", "biz")
_MISHEARD_ENDINGS = {"work": "org", "word": "org", "fork": "org", "or": "org", "calm": "com"}
_BEFORE_AN_ADDRESS = re.compile(
    r".*\b(?:is|it's|its|that's|be|to|use|e ?mail(?: it| us)?|address|no|sure|yes|okay"
    r"|sorry|spell it)\b "
)
_MAILBOXES = ("records", "medicalrecords", "requests", "release", "office", "frontdesk", "charts")
_NEARLY = 80
_ROUGHLY = 68
_LONGEST_ADDRESS = 60


def _spelt_out(text: str) -> str:
    text = re.sub(r"\bEFF", "F", text)
    return _AS_IN.sub(lambda found: f" {(found[1] or found[2]).upper()} ", text)


def _with_all_digits(text: str) -> str:
    spaced = re.sub(r"(?<=\d)[,.-]+ ?|[,.-]+ ?(?=\d)", " ", with_digits(text).replace(" ,", ""))
    return _SOUNDS_LIKE_A_DIGIT.sub(lambda word: _SOUND_ALIKE[word[1]], " ".join(spaced.split()))


def _without_repeat(characters: str) -> str:
    """People often say a number twice."""
    half = characters[: len(characters) // 2]
    return half if half * 2 == characters and len(half) > 4 else characters


def fax_number(text: str) -> str | None:
    for run in re.findall(r"\d[\d ]*", _with_all_digits(text)):
        digits = _without_repeat(run.replace(" ", ""))
        # "Send it to 804" is written as 2804.
        if number := phone_number(digits) or phone_number(digits.removeprefix("2")):
            return number
    return None


def code(text: str) -> str | None:
    """A reference number: digits, with any letters that are among them or just before them."""
    text = re.sub(r"(?<=[A-Za-z])(?=\d)|(?<=\d)(?=[A-Za-z])", " ", _spelt_out(text))
    # Capitals are marked, so that "O" is not then read as a zero, or "A M" as a time.
    marked = re.sub(
        r"\b(?!ID\b|OK\b|I\b(?!\W+(?:\d|[A-Z]\b)))[A-Z]{1,3}\b(?!')",
        lambda run: "".join(f" letter{letter} " for letter in run[0]),
        text,
    )
    runs = [""]
    for word in _with_all_digits(marked).split():
        character = _LETTERS.get(word, word.removeprefix("letter"))
        if character.isdigit() or (len(character) == 1 and character.isalpha() and word != "a"):
            runs[-1] += character.upper()
        elif word not in ("dash", "hyphen", "."):
            runs.append("")
    codes = (run for run in map(_without_repeat, runs) if sum(map(str.isdigit, run)) >= 3)
    return next((run for run in codes if 4 <= len(run) <= 20), None)


def _joined(words: str) -> str:
    return "".join(_PUNCTUATION.get(word, word) for word in re.findall(r"\w+", words))


def _nearest(heard: str, known: Iterable[str]) -> str:
    found = process.extractOne(heard, list(known), scorer=fuzz.ratio, score_cutoff=_NEARLY)
    return found[0] if found else heard


def _splits(words: str) -> Iterator[tuple[str, str]]:
    """Ways to split it into mailbox and domain. When spelt, "at" becomes one or two letters."""
    mailbox, at, domain = f" {words} ".rpartition(" at ")
    if at:
        yield _joined(mailbox), _joined(domain)
    letters = _joined(words)
    starts = (
        (fuzz.ratio(letters[:cut], box), -cut, box) for box in _MAILBOXES for cut in range(20)
    )
    similarity, negated_cut, mailbox = max(starts)
    if similarity >= _ROUGHLY:
        after_mailbox = letters[-negated_cut:]
        for skipped in (2, 1, 0):
            yield mailbox, after_mailbox[skipped:]


def email_addresses(text: str, names: Collection[str]) -> Iterator[str]:
    """The likeliest first. Each is read back, so it may guess a usual mailbox or one of `names`."""
    text = re.sub(r"(?<=\w)\.(?=(?:\w\w+|[a-z]\.[a-z]{3})\b)", " dot ", _spelt_out(text))
    text = plain(text.replace("@", " at ").replace("_", " underscore "))
    endings = "|".join((*_ENDINGS, *_MISHEARD_ENDINGS, *map(" ".join, _ENDINGS)))
    # People say an address and then spell it, so the last one is the most reliable.
    found = re.findall(rf"(.+?) dot ({endings})\b", re.sub(r" [,.]", "", text))
    for words, ending in found[::-1]:
        words = re.sub(r"^(?:our|are) ", "r ", _BEFORE_AN_ADDRESS.sub("", f"{words} ").strip())
        splits = [(_nearest(mailbox, _MAILBOXES), domain) for mailbox, domain in _splits(words)]
        named = [(mailbox, _nearest(domain, names)) for mailbox, domain in splits]
        for mailbox, domain in (*(split for split in named if split[1] in names), *splits):
            address = f"{mailbox}@{domain}.{_MISHEARD_ENDINGS.get(ending, _joined(ending))}"
            if re.fullmatch(EMAIL, address, re.ASCII) and len(address) <= _LONGEST_ADDRESS:
                yield address
