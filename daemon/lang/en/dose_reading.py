"""Picks out of a caller's words those that say how much of a drug they take."""

import re
from dataclasses import replace

from clinicline.daemon.lang.en.dose_words import normalised
from clinicline.daemon.lang.en.doses import Dose, Verdict, frequency, in_numbers

_CLAUSE = re.compile(
    r" [,.] |\b(?:but|though|although|however|because|so|now|then|since)\b| (?=i take)"
    r"| (?=and (?:i|it|they|my \w+ (?:is|was)|have|need|am|take)\b)"
    r"| after (?=my (?:reading|pressure|sugar))"
    r"|\b(?:when|if) (?=(?:i|he|she) (?!wake|get|go|turn|eat|have))"
)
_MORE = re.compile(
    r"\b(?:doubl\w+(?! check| the supply)|tripl\w+|(?:extra|additional)(?! strength| bottle| time)"
    r"|2 times (?:as m|what|the|my|that|of|over)\w*|(?:i|he|she) (?:\w+ )?(?:upped|increased)"
    r"|more (?:\w+ ){0,3}than (?:i|he|she|the|what|it|pre|dir|usu|rec)\w*"
    r"|(?:both|2) (?:of (?:the|my) )?(?:bottles|prescriptions)"
    r"|(?:2 times|2 \w+) (?:\w+ ){0,2}by (?:mistake|accident)|accidentally took 2"
    r"|(?:from|out of) (?:each|both)(?= (?:every|daily|1|(?:of \w+ )?(?:2 )?bottle)))\b"
)
_MAYBE_MORE = re.compile(
    r"\b(?:t[ao]+k\w*|giv\w+|gave) (?:\w+ ){0,2}too (?:many|much)\b(?!.* as it)"
)
_LESS = re.compile(
    r"\bless (?:\w+ ){0,3}than\b|\b(?:cut|cutting|split|splitting|break|breaking) (?:\w+ ){0,3}0\.5"
)
_NONE = re.compile(
    r"\b(?:stopped|quit|gave up|ran out|run out|never started)\b"
    r"|\b(?:do|does|have|has|am|is) not (?:\w+ )?(?:take|taking|taken)(?: (?!more|extra)[a-z]+)?"
    r"(?: any ?more| at all| in| for| since| ?[,.]|$)"
)
_AS_TOLD = re.compile(
    r"\b(?:as|like|what|whatever|way|how|follow)\b(?: \w+){0,4} (?:prescribed|directed|says?|said"
    r"|told|supposed|label|bottle|written|directions|instructions|ordered|should)\b"
)
# What the caller was told to take, or once took, and not what they take.
_NOT_THEIRS = re.compile(
    r"\b(?:supposed|meant to|should|label|says|said|told|prescri\w+|wrote|written|used to|at first"
    r"|originally|started (?:out|off|me)|was (?:on|taking|only|just)|ordered|wants me|put me on"
    r"|it was|hospital|doctor (?:increased|upped|raised)"
    r"|was not (?:doing|working|helping|enough))\b"
)
_BESIDE_THE_POINT = re.compile(
    r"\b(?:left(?! it| over)|remaining|supply|refills?|miss\w*|forg[eo]t\w*|skip\w*"
    r"|appointment|come"
    r"|was born|years? old|(?:thought|talked) about|check\w* my|lasts?(?! thing| night)|does me"
    r"|readings?|inr|a 1 c|over \d+|of (?:his|hers)|(?:some|other) people|other things"
    r"|(?:stomach|cholesterol|thyroid|diabetes) (?:1 |pill )?is \d+"
    r"|(?:sister|brother|friend|neighbor) takes|costs?"
    r"|i look|need|feel|felt|made me|makes me|i get(?! up| \d)|can i|could i)\b"
)
_REFUSED = re.compile(
    r"\b(?:not|never|no more than|instead of|rather than|(?:up )?from(?= \d))\b"
    r"(?: (?!to \d)[^ ,]+)*"
)
# "Half my pills in the morning" says nothing of any one of them.
_SHARES_OUT = re.compile(r"\b0\.5 (?:of )?(?:my|his|her) (?:pill|meds|medic)\w* in the")
_CORRECTION = re.compile(r"\b(?:no wait|wait|actually|i meant?|sorry|make that|scratch that|no ,)")
_HINTS_AT_MORE = re.compile(
    r"\b(?:another|each time|1 of each|(?:they|are) both|60|wrote 2 times|marked"
    r"|(?:old|new|other) bottle)\b"
)
# A caregiver's own pills.
_THEN_MINE = re.compile(r"(?<=he takes )(.*)\bi take \S+ of mine")
_ADDS = re.compile(r"\b(?:another|again|second|also|too|as well)\b")


def _clauses(text: str) -> list[str]:
    parts = (_REFUSED.sub(" ", clause) for clause in _CLAUSE.split(text))
    return [clause for clause in parts if not _BESIDE_THE_POINT.search(clause)]


def _as_corrected(text: str) -> str:
    """ "Two a day, no wait, one" takes back the amount. "One, actually at night" does not."""
    corrected = _CORRECTION.split(text)[-1]
    new = in_numbers(" , ".join(_clauses(corrected)))
    replaces = new and (new.amounts or frequency(corrected)[0]) and not _ADDS.search(corrected)
    return corrected if replaces else text


def read_dose(said: str) -> Dose | None:
    """None if it says nothing of how much is taken."""
    text = _THEN_MINE.sub(r"\1", normalised(said))
    if _SHARES_OUT.search(text):
        return None
    affirmed = " , ".join(_clauses(text))
    for pattern, verdict in ((_MORE, Verdict.MORE), (_LESS, Verdict.LESS)):
        if pattern.search(affirmed):
            return Dose(by_their_own_account=verdict)
    clauses = [_AS_TOLD.sub(" ", clause) for clause in _clauses(_as_corrected(text))]
    told = in_numbers(" , ".join(filter(_NOT_THEIRS.search, clauses)))
    if dose := in_numbers(" , ".join(c for c in clauses if not _NOT_THEIRS.search(c))):
        fills_in = told and not dose.amounts and dose.times == 1
        dose = replace(dose, hints_at_more=bool(_HINTS_AT_MORE.search(_REFUSED.sub(" ", text))))
        return replace(dose, amounts=told.amounts) if told and fills_in else dose
    if _NONE.search(text) or _MAYBE_MORE.search(affirmed):
        return Dose(by_their_own_account=Verdict.LESS if _NONE.search(text) else Verdict.MORE)
    return told or (Dose(by_their_own_account=Verdict.SAME) if _AS_TOLD.search(affirmed) else None)
