"""Parses each kind of item (choice, amount, date...) from speech, and words its read-back."""

import re
from collections.abc import Callable, Collection
from datetime import date

from clinicline.daemon.dialogue.nlg import spoken_forms
from clinicline.daemon.lang.en import dates
from clinicline.daemon.lang.en.normalise import with_digits
from clinicline.daemon.lang.en.terms import Terms
from clinicline.daemon.lang.templates import sentences
from clinicline.daemon.outbound import spelling
from clinicline.daemon.outbound.disclosures import spelt
from clinicline.daemon.settings.content.outbound import Cues, Item, ItemKind
from clinicline.daemon.triage.words import Break

_FILLERS = re.compile(
    r"(?i)^\W*(?:(?:well|so|okay|ok|oh|um|uh|come|sure|yes|yeah|and|let me see(?: here)?|al+ ?right"
    r"|(?:i'm |i am |we're |we are )?(?:so |very )?sorry(?: (?:about|for) (?:that|the \w+))?"
    r"|let's see|(?:it )?looks like|no,)(?!\w)\W*)*"
)
_DURATION = re.compile(
    r"\b(\d+|an?|couple(?: of)?)(?:(?: to | or |-| and )(\d+))? (business |working |calendar )?"
    r"(hour|day|week|month)s?\b"
)
_NEARLY = 80
_PAST = re.compile(
    r"(?i)\b(?:was|were|been) (?:delivered|sent|there|supposed|due)|\b(?:went|came) out"
)
_NUMBER = r"\d+(?: (?:, )?(?:and )?(?:\d+|thousand|hundred))*"
_NOT_A_NAME = re.compile(
    r"(?:I|Just|Ask|You|That|It|Me|My|The|Sure|Yes|Yeah|Okay|OK|Oh|Well|So|No|For|And|Call|Come"
    r"|Any\w+|Whoever|We|She|He|Her|His|If|Um|Uh|Let|This|Probably|Best|On|Our|Your)(?:'\w+)?"
)


def _is_negated(cues: Cues, start: int) -> bool:
    for at in range(start - 1, max(start - 6, -1), -1):
        if cues.words[at + 1].follows is not Break.NONE:
            return False
        if cues.words[at].text in ("not", "never", "without", "nothing") or (
            cues.words[at].text == "no" and at == start - 1 and at
        ):
            return True
    return False


def _choices(name: str, item: Item, cues: Cues) -> list[str]:
    """The choices named and not negated, in order. A longer phrase beats one inside it."""
    prefix = f"choice.{name}."
    found = cues.of(*(prefix + value for value in item.choices))
    return [
        match.label.removeprefix(prefix)
        for match in found
        if not _is_negated(cues, match.start)
        and not any(
            other.label != match.label
            and other.start <= match.start < other.end
            and other.end - other.start > match.end - match.start
            for other in found
        )
    ]


def _duration(text: str) -> str | None:
    # "3 to 5" is written as 325.
    text = re.sub(
        r"\b([1-9])2([2-9]|1[04]) (?=business|days|weeks)", r"\1 to \2 ", with_digits(text)
    )
    if not (found := _DURATION.search(text)):
        return None
    count = found[1]
    if not count.isdigit():
        count = "2" if "couple" in count else "1"
    if found[2]:
        count += f"-{found[2]}"
    kind = "business " if found[3] in ("business ", "working ") else ""
    unit = found[4] if count == "1" else f"{found[4]}s"
    return f"{count} {kind}{unit}"


def _whole_number(words: str) -> int:
    """For example, "1 thousand 200 42" is 1242."""
    total = 0
    for word in re.findall(r"\d+|thousand|hundred", words):
        if word.isdigit():
            total += int(word)
        else:
            total = (total or 1) * (1000 if word == "thousand" else 100)
    return total


def _money(text: str) -> str | None:
    text = re.sub(r"(?<=\d),(?=\d{3})", "", text)
    if found := re.search(r"\$\s?(\d+\.\d\d)\b|\b(\d+\.\d\d)\b", text):
        return found[1] or found[2]
    text = with_digits(re.sub(r"\$\s?(\d+)", r"\1 dollars", text)).replace("a hundred", "100")
    cents = r"(?: [,.])?(?: and)? (\d\d?) cents?"
    found = re.search(rf"({_NUMBER}) (?:dollars?|bucks)(?: dollars)?(?:{cents})?", text)
    return f"{_whole_number(found[1])}.{int(found[2] or 0):02}" if found else None


def _day(text: str, today: date) -> str | None:
    # "It was delivered on Monday" is not next Monday.
    ahead = " ".join(part for part in sentences(text) if not _PAST.search(part))
    words = re.sub(r"\bnot (?:on )?\w+", "", with_digits(ahead))
    named = [mention.days for mention in dates.day_mentions(words, today)]
    # The last, because people correct themselves.
    days = next((each for each in reversed(named) if each.first == each.last), None)
    return days.first.isoformat() if days else None


def _name(text: str) -> str | None:
    words = re.findall(r"\b[A-Z][\w'’]+", text)
    return next(
        (word.removesuffix("'s") for word in words if not _NOT_A_NAME.fullmatch(word)), None
    )


def _text(text: str) -> str | None:
    parts = (_FILLERS.sub("", each) for each in re.split(r"[.?!]\s", text))
    return next((each.strip(" .,")[:200] for each in parts if len(each.split()) > 1), None)


_PARSERS: dict[ItemKind, Callable[[str], str | None]] = {
    "duration": _duration,
    "money": _money,
    "code": spelling.code,
    "name": _name,
    "text": _text,
}


def parse(
    name: str,
    item: Item,
    cues: Cues,
    today: date,
    *,
    asked: bool,
    names: Collection[str] = (),
    refused: Collection[str] = (),
) -> str | None:
    """The item's value, if the speech has one. Unless we `asked` for it, its topic must be named.

    `names` are guesses at an email domain, and `refused` are values that have been denied.
    """
    topics = cues.of(f"topic.{name}")
    if not (asked or topics):
        return None
    if item.choices:
        found = _choices(name, item, cues)
        if item.kind == "choices":
            return ", ".join(sorted(set(found))) or None
        return found[0] if len(set(found)) == 1 else None
    # The longest wording of the first mention, so that "because of" leaves no "of".
    first = min(topics, key=lambda match: (match.start, -match.end), default=None)
    texts = [cues.after(first)] if first else []
    if asked or item.kind in ("duration", "money"):
        texts.append(cues.text)

    def fax_or_email(text: str) -> str | None:
        emails = (each for each in spelling.email_addresses(text, names) if each not in refused)
        return spelling.fax_number(text) or next(emails, None)

    readers = dict(_PARSERS)
    readers["date"] = lambda text: _day(text, today)
    readers["fax_or_email"] = fax_or_email
    # Free text is kept as it was heard, unless part of it is nearly one of the usual answers.
    is_plain = item.usual and not re.search(r"(?i)n't\b|\bbut\b", cues.text)
    if is_plain:
        usual_answers = Terms({words: words for words in item.usual})
        if matches := usual_answers.find(" ".join(texts), _NEARLY):
            return matches[0][0]
    read = readers.get(item.kind)
    return next(filter(None, map(read, texts)), None) if read else None


def spoken(item: Item, value: str) -> str:
    match item.kind:
        case "code":
            return spelt(value)
        case "money":
            dollars, _, cents = value.partition(".")
            return f"{dollars} dollars and {int(cents)} cents"
        case "date":
            day = date.fromisoformat(value)
            return f"{day:%A}, {spoken_forms.month_and_day(day)}"
        case "fax_or_email" if "@" in value:
            names = {".": "dot", "@": "at", "_": "underscore", "-": "dash", "+": "plus"}
            parts = filter(None, re.split(r"([\W_])", value))
            return ", ".join(names.get(part) or " ".join(part.upper()) for part in parts)
    return item.spoken.get(value, value)
