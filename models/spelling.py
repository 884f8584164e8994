"""Decides between the spellings of a name. A telephone blurs B with D, and F with S.

The census proposes names near what was heard, and the audio judges them. No patient's name is used.
"""

import heapq
import itertools
import math
import re
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from clinicline.models.hypothesis import bare_words
from clinicline.models.name_letters import Part, log_chance, names_near

Spelling = tuple[str, ...]  # of one name, or of a first and a last, in capitals
Scores = dict[str, float]  # each text's log probability

_RUN = re.compile(r"(?<![\w'])[A-Z](?:[-,. ]+[A-Z](?![\w'])){2,}")
# Beside one of these, a run is only a part of the spelling.
_EXPLAINS = re.compile(r"(?i)\b(?:double|as in|for|like)\b")
_CENSUS_WEIGHT = 0.7
# The audio alone keeps this share, so that a rare name that was plainly spelt is never lost.
_AUDIO_SHARE = 0.15
# Given back for each letter, or the census would always favour the spelling that has lost one.
_LETTER_NATS = 1.5
_MOVED_GAP_NATS = 3
_NEW_GAP_NATS = 3
_LOST_GAP_NATS = 5
_MISHEARD_LETTER_NATS = 3.5
# Each costs a pass of the decoder, so none is tried that is far less likely than what was heard.
_MOST_PROPOSALS = 4
_HOPELESS_NATS = 3
_LONGEST_LETTERS = 40


def _parts(spelling: Spelling) -> Sequence[Part]:
    return (Part.EITHER,) if len(spelling) == 1 else (Part.FIRST, Part.LAST)


def _log_chance(spelling: Spelling) -> float:
    return sum(map(log_chance, spelling, _parts(spelling)))


def _written(spelling: Spelling) -> str:
    return ", ".join(map("-".join, spelling))


def _cuts(run: str) -> dict[Spelling, float]:
    """Each way to take it as one name or two, and its cost for going against the pauses."""
    groups = [group.replace("-", "") for group in re.split(r"[,. ]+", run)]
    letters = "".join(groups)
    pairs = [(letters[:at], letters[at:]) for at in range(2, len(letters) - 1)]
    if len(groups) != 2:
        return {(letters,): 0} | dict.fromkeys(pairs, _NEW_GAP_NATS)
    return {(letters,): _LOST_GAP_NATS} | dict.fromkeys(pairs, _MOVED_GAP_NATS) | {(*groups,): 0}


def _likeliest_cut(run: str) -> Spelling:
    """Whisper hears the letters more surely than where the first name ended."""
    cuts = _cuts(run)
    return max(cuts, key=lambda spelling: _log_chance(spelling) - cuts[spelling])


def _proposals(runs: Sequence[str]) -> list[Spelling]:
    """Names that were not heard, and that these runs may be mishearings of."""
    cuts = [cut for run in runs for cut in _cuts(run).items()]
    near = names_near(sorted({name for spelling, _ in cuts for name in spelling}))

    def likeliest(heard: str, part: Part) -> list[tuple[float, str]]:
        scores = (
            (log_chance(name, part) - _MISHEARD_LETTER_NATS * distance, name)
            for name, distance in (near[heard] | {heard: 0}).items()
        )
        return heapq.nlargest(_MOST_PROPOSALS, scores)

    scored = [
        (sum(score for score, _ in names) - cost, tuple(name for _, name in names))
        for spelling, cost in cuts
        for names in itertools.product(*map(likeliest, spelling, _parts(spelling)))
    ]
    least = _log_chance(_likeliest_cut(runs[0])) - _HOPELESS_NATS
    heard = {"".join(spelling) for spelling, _ in cuts}
    proposals: dict[str, Spelling] = {}
    for score, spelling in sorted(scored, reverse=True):
        letters = "".join(spelling)
        # A score says nothing of what follows, so it cannot judge a spelling that stops early.
        if score > least and not any(each.startswith(letters) for each in heard):
            proposals.setdefault(letters, spelling)
    return list(proposals.values())[:_MOST_PROPOSALS]


def _total(scores: Scores) -> float:
    return float(np.logaddexp.reduce(list(scores.values())))


def _weighed(heard: Scores, proposed: Scores) -> Scores:
    """The rivals share out anew what probability they had."""
    by_audio: Scores = defaultdict(lambda: -math.inf)
    with_census: Scores = defaultdict(lambda: -math.inf)
    for text, score in (heard | proposed).items():
        spellings = map(_likeliest_cut, _RUN.findall(text))
        chance = sum(_log_chance(each) + _LETTER_NATS * len("".join(each)) for each in spellings)
        recut = text
        if not _EXPLAINS.search(text):
            recut = _RUN.sub(lambda run: _written(_likeliest_cut(run[0])), text)
        by_audio[recut] = np.logaddexp(by_audio[recut], score)
        with_census[recut] = np.logaddexp(with_census[recut], score + _CENSUS_WEIGHT * chance)
    audio_scale = _total(heard) - _total(by_audio) + math.log(_AUDIO_SHARE)
    census_scale = _total(heard) - _total(with_census) + math.log(1 - _AUDIO_SHARE)
    return {
        text: float(np.logaddexp(by_audio[text] + audio_scale, with_census[text] + census_scale))
        for text in by_audio
    }


def _proposed_texts(texts: Sequence[str]) -> list[str]:
    """The likeliest text, with other names in place of the one run that it spells."""
    runs = [found[0] for text in texts if len(found := _RUN.findall(text)) == 1]
    runs = [run for run in runs if len(bare_words(run)) <= _LONGEST_LETTERS]
    if not runs or runs[0] not in texts[0] or _EXPLAINS.search(texts[0]):
        return []
    return [texts[0].replace(runs[0], _written(spelling)) for spelling in _proposals(runs)]


def as_names(heard: Scores, score: Callable[[str], float]) -> Scores:
    """`heard` has the likeliest first, and `score` gives any other text's log probability.

    Spellings compete only with each other, or a rare O-K-O-N would lose to "Okay, O-N".
    """
    groups: dict[tuple[str, ...], Scores] = defaultdict(dict)
    for text, log_probability in heard.items():
        letters_only = re.sub(r"(?<=\b[A-Z]),? double U(?=-)", "-W", text)
        other_words = tuple(bare_words(_RUN.sub("", letters_only)))
        groups[other_words].setdefault(letters_only, log_probability)
    best, *others = groups.values()
    proposed = {text: score(text) for text in _proposed_texts(list(best))}
    # Any reading may match a record, so a proposal stays only if it is the one to be read back.
    weighed = _weighed(best, proposed)
    letters = bare_words(max(weighed, key=weighed.__getitem__))
    scores = _weighed(best, {t: s for t, s in proposed.items() if bare_words(t) == letters})
    for rivals in others:
        scores |= _weighed(rivals, {})
    return dict(sorted(scores.items(), key=lambda item: -item[1]))
