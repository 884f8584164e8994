"""Takes out of a page what cannot be read aloud: markup, links and web addresses."""

import html
import re
import unicodedata

from clinicline.daemon.lang.en import web_pages

BULLET = re.compile(r"(?:[-*+>\u2013]\s+|[•·◦▪●○■✓✔]\s*)")
NUMBER = re.compile(r"(?:\d{1,3}\\?[.)]|\(\d\d?\))\s+")
_TARGET = r"(?:\((?:[^()]|\([^()]{0,100}\)){0,1000}\)|\[[^\[\]]{0,50}\])"
_IMAGE = re.compile(rf"!\[[^\[\]]{{0,200}}\]{_TARGET}|\[(?i:image|photo|logo)\b[^\[\]]{{0,200}}\]")
_LINK = re.compile(rf"\[([^\[\]]{{0,200}})\]{_TARGET}")
_ADDRESS = r"(?:https?://|www\.|\b[\w-]{1,60}\.(?:com|org|net|gov)/)[^\s()]*[^\s().,;:!?]"
_ASIDE_ADDRESS = re.compile(rf" ?\({_ADDRESS}\)| {web_pages.BEFORE_ADDRESS}:? {_ADDRESS}")
# It stands where a link was, until the sentence around it has been judged.
_GAP = "\ufffc"
_HTML = [
    (re.compile(pattern, re.IGNORECASE | re.DOTALL), replacement)
    for pattern, replacement in (
        (r"<!--.*?(?:-->|\Z)|\A---\n.*?\n---\n", ""),
        (r"<(script|style|nav|footer)\b.*?(?:</\1>|\Z)", ""),
        (r"<(https?://[^<>\s]{1,500})>", r"\1"),
        (r"<a\s[^<>]{0,500}>([^<>]{0,200})</a>", r"[\1]()"),
        (r"<(?:h[1-6]|summary|dt)\b[^<>]{0,500}>\s*", "\n# "),
        (r"<li\b[^<>]{0,500}>\s*", "\n- "),
        (r"\s{0,50}</t[dh]>\s*(?=<t[dh])", "\t"),
        (r"</(?:h[1-6]|summary|dt|p|div|li|tr)>", "\n"),
        (r"<br ?/?>", " "),
        (r"</?(?:b|strong)>", "**"),
        (r"</?[a-z][^<>]{0,500}>", ""),
    )
]


def without_html(page: str) -> str:
    for pattern, replacement in _HTML:
        page = pattern.sub(replacement, page)
    page = html.unescape(page).replace("\u2019", "'").replace("\uff1f", "?")
    page = "".join(each for each in page if unicodedata.category(each) != "Cf")
    page = re.sub(r"[^\S\n\t]+", " ", page)
    page = re.sub(r"(?m)^\[[^\[\]\n]{1,50}\]: \S+.*$", "", page)
    return _IMAGE.sub("", page)


def is_only_links(text: str) -> bool:
    return bool(_LINK.search(text)) and not re.search(r"[^\W\d_]", _LINK.sub("", text))


def plain(text: str) -> str:
    """Without emphasis, arrows or emoji. A link leaves its text."""
    text = re.sub(r"[*_`\[\]\\¡»«\u203a\u2039\ufe0f]", "", _LINK.sub(r"\1", text))
    kept = (c for c in text if c in f"°©℃℉№{_GAP}" or unicodedata.category(c) != "So")
    return " ".join(re.sub(r"[\x00-\x1f\u2190-\u21ff]", " ", "".join(kept)).split())


def split_sentences(text: str) -> list[str]:
    found: list[str] = []
    for part in re.split(r"(?<=[.!?])\s+", text):
        ending = found[-1][-8:] if found else ""
        ends_a_time = ending.lower().endswith(".m.")
        is_cut = part[:1].islower() or (web_pages.ABBREVIATION.search(ending) and not ends_a_time)
        if found and is_cut:
            found[-1] += f" {part}"
        else:
            found.append(part)
    return found


def _link_text(link: re.Match[str]) -> str:
    return _GAP if web_pages.EMPTY_LINK_TEXT.fullmatch(plain(link[1])) else link[1]


def _needs_a_screen(text: str) -> bool:
    has_address = _GAP in text or re.search(_ADDRESS, text)
    return bool(has_address or web_pages.POINTS_AT_SCREEN.search(text))


def _spoken_sentence(sentence: str) -> str:
    if is_only_links(sentence):
        return ""
    text = _ASIDE_ADDRESS.sub("", plain(_LINK.sub(_link_text, sentence)))
    if web_pages.BUTTON.fullmatch(text) or not re.search(r"\w", text):
        return ""
    if not _needs_a_screen(text):
        return text
    # "Call the desk, or click here" still tells a caller something.
    for joint in reversed(list(web_pages.ALTERNATIVE.finditer(text))):
        start = text[: joint.start()]
        if not _needs_a_screen(start) and joint[0] != " or " and start.count(" ") > 1:
            return f"{start}."
        if not _needs_a_screen(start) and web_pages.POINTS_AT_SCREEN.match(text[joint.end() :]):
            return f"{start}."
    return ""


def spoken(text: str) -> str:
    """Only the sentences that make sense to a listener."""
    return " ".join(filter(None, map(_spoken_sentence, split_sentences(text))))


def as_sentence(text: str) -> str:
    text = text.rstrip(" ,;:")
    return text if not text or text.rstrip("\"'\u201d)").endswith((".", "!", "?")) else f"{text}."
