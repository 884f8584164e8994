"""Speech in one spelling: lower case, numbers as digits, and spelt letters joined."""

import re
import unicodedata

_UNITS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen"
_UNITS += " fifteen sixteen seventeen eighteen nineteen"
_ORDINALS = "zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh"
_ORDINALS += " twelfth thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_DIGITS = (
    {word: f"{value}" for value, word in enumerate(_UNITS.split())}
    | {word: f"{value}th" for value, word in enumerate(_ORDINALS.split())}
    | {"twentieth": "20th", "thirtieth": "30th", "nought": "0"}
)
_TENS_DIGIT = {word: value for value, word in enumerate(_TENS.split(), 2)}
_UNIT_WORDS = "|".join([*_UNITS.split()[1:10], *_ORDINALS.split()[1:10]])
_COMPOUND = re.compile(rf"\b({'|'.join(_TENS_DIGIT)})\b(?: ({_UNIT_WORDS})\b(?! thousand))?")
# No number is written "seventeen-nine", and a telephone blurs -teen with -ty.
_TEEN_FOR_TENS = re.compile(
    rf"(?ai)\b({'|'.join(_UNITS.split()[13:])})-(?=(?:{_UNIT_WORDS})\b(?!-| thousand))"
)
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\b(\d+) ?(?:st|nd|rd)\b", r"\1th"),
        (r"\b(?:double|twice) (\d|[a-z])\b", r"\1 \1"),
        (r"\btriple (\d)\b", r"\1 \1 \1"),
        (r"\b(?:oh|o)(?=(?: (?:oh|o))* \d)|(?<=\d )(?:oh|o)\b(?! ?clock)", "0"),
        (r"\b2 thousand(?: and)? (\d)\b", r"200\1"),
        (r"\b2 thousand(?: and)? (\d\d)\b", r"20\1"),
        (r"\b2 thousand\b", "2000"),
        (r"\b19 hundred(?: and)? (\d\d)\b", r"19\1"),
        # A year, as in "nineteen and forty-two". Up to 31, these may be two days.
        (r"\b19 and (3[2-9]|[4-9]\d)\b", r"19\1"),
        (r"\b(\d+) hundred\b", r"\g<1>00"),
    )
]
_SPELT = re.compile(r"(?<![\w'])[a-z](?:[ ,.]+[a-z](?![\w'])){2,}")
_EXPLAINED = re.compile(
    r"(?<![\w'])(?P<letter>[a-z]) ,? ?(?P<link>as in|for|like) (?P<word>\w+)(?: ,(?= [a-z]\b))?"
)
_RADIO_WORD = (
    "alpha|bravo|charlie|delta|echo|foxtrot|golf|hotel|india|juliet|kilo|lima|mike|november|oscar"
    "|papa|quebec|romeo|sierra|tango|uniform|victor|whiskey|xray|yankee|zulu"
)
_RADIO_RUN = re.compile(rf"\b(?:{_RADIO_WORD})(?:[ ,.]+(?:{_RADIO_WORD})\b){{2,}}")


def plain(text: str) -> str:
    """Commas and full stops stay, as words of their own. Hesitations go."""
    letters = unicodedata.normalize("NFKD", text.lower().replace("’", "'"))
    text = "".join(letter for letter in letters if not unicodedata.combining(letter))
    text = re.sub(r"(?<![a-z'])([ap])\.? ?m\b\.?(?![ ,.-]+[a-z]\b(?!'))", r" \1m", text)
    text = re.sub(r"\bo['\"]? ?clock", " oclock", text)
    text = re.sub(r"\b(dr|mr|mrs|ms)\.", r"\1", text)
    text = re.sub(r"\b(?:u+[hm]+|e+r+m*|hm+|ah)\b[,.]*", " ", text)
    text = re.sub(r"(?<!\d)[-/:]|[-/:](?!\d)|[^\w\s'/:.,;?!-]|_|\.{2,}", " ", text)
    text = re.sub(r"[;?!]|(?<!\d)\.|\.(?!\d)", " . ", text).replace(",", " , ")
    return " ".join(text.split())


def _compound(found: re.Match[str]) -> str:
    return f"{_TENS_DIGIT[found[1]]}{_DIGITS[found[2]] if found[2] else 0}"


def _as_tens(teen: re.Match[str]) -> str:
    return _TENS.split()[int(_DIGITS[teen[1].lower()]) - 12] + " "


def with_digits(text: str) -> str:
    """ "March twenty-first, nineteen oh five" is "march 21th , 19 0 5"."""
    text = _TEEN_FOR_TENS.sub(_as_tens, text)
    words = _COMPOUND.sub(_compound, plain(text)).split()
    text = " ".join(_DIGITS.get(word, word) for word in words)
    text = _SPELT.sub(
        lambda run: re.sub(r"\W", "", run[0]) if run[0].count("o") < 3 else run[0], text
    )
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text


def _letter(found: re.Match[str]) -> str:
    """The word of "B as in boy" is easier to hear than its letter."""
    return found["word"][0] if found["link"] == "as in" else found["letter"]


def _words_in_run(run: str) -> list[str]:
    """One comma among plain gaps parts two words, as in "S H A Y N E, C O L E"."""
    parts = [re.sub(r"\W", "", part) for part in re.split(r"[,.]", run)]
    return parts if len(parts) == 2 and min(map(len, parts)) > 1 else ["".join(parts)]


def spelt_runs(text: str) -> tuple[str, list[str]]:
    """The text without whatever was spelt out, and what was."""
    # Hyphens bind letters into a word, so a space between two such words parts them.
    text = re.sub(r"(?<=\b\w-\w) (?=\w-\w\b)", ", ", text)
    text = _EXPLAINED.sub(
        _letter, plain(text).replace("double you", "w").replace("double u ", "w ")
    )
    text = _RADIO_RUN.sub(
        lambda run: " ".join(word[0] for word in re.findall(r"\w{2,}", run[0])), text
    )
    text = re.sub(r"\b(?:double|two) ([a-z])(?:'?s)?(?![\w'])", r"\1 \1", text)
    text = re.sub(r"(?<=\b[a-z] )(?:, )?(?:apostrophe|hyphen|dash|capital) ", "", text)
    text = re.sub(r"(?<=\b[a-z] )(?:, )?space (?:, )?", ", ", text)
    text = re.sub(r"\b([od])'(?=[a-z] (?:[,.] )?[a-z](?![\w']))", r"\1 ", text)
    # The end of P-H-A-M has been taken for a time of day.
    text = re.sub(r"(?<![\w'])((?:[a-z][ ,.]+i|[a-hj-z])[ ,.]+[ap])m\b", r"\1 m", text)
    if two_letters := re.fullmatch(r"([a-z])[ ,.]+([a-z])[ .]*", text):
        return ",", ["".join(two_letters.groups())]
    runs = [word for run in _SPELT.findall(text) for word in _words_in_run(run)]
    return " ".join(_SPELT.sub(" , ", text).split()), runs


def digits_in(text: str) -> str:
    """The longest run of digits, through pauses and punctuation."""
    runs = re.findall(r"\d(?:[\s,./:-]*\d)*", with_digits(text))
    return max((re.sub(r"\D", "", run) for run in runs), key=len, default="")


def phone_number(digits: str) -> str | None:
    """Ten digits. A North American number never begins with 0 or 1."""
    found = re.fullmatch(r"1?([2-9]\d{2})(\d{3})(\d{4})", digits)
    return "-".join(found.groups()) if found else None
