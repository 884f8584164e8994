"""Decides between the spellings of a name. A telephone blurs B with D, and F with S.

The census proposes names near what was heard, and the audio judges them. No patient's name is used.
"""

import itertools
import math
import re
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from clinicline.models.hypothesis import bare_words
from clinicline.models.name_letters import Part, log_chance, mishearing_nats, names_near

Spelling = tuple[str, ...]  # of one name, or of a first and a last, in capitals
Scores = dict[str, float]  # each text's log probability

_RUN = re.compile(r"(?<![\w'])[A-Z](?:[-,. ]+[A-Z](?![\w'])){2,}")
# Beside one of these, a run is only a part of the spelling.
_EXPLAINS = re.compile(r"(?i)\b(?:double|as in|for|like)\b")
# Words that are also the names of letters.
_LETTER_WORDS = {"oh": "O", "okay": "O-K", "all right": "R-I", "are": "R", "double u": "W"}
_LETTER_WORD = f"(?i:{'|'.join(_LETTER_WORDS)})"
_AMONG_LETTERS = re.compile(rf"(?<=\b[A-Z]),? ({_LETTER_WORD})(?:-|,? )(?=[A-Z](?:-|\W*$))")
_LEADS_IN = re.compile(rf"({_LETTER_WORD}),? ")
_SAID_NAME = re.compile(r"([A-Z][A-Za-z']+) ([A-Z][A-Za-z']+)\W*$")
_CENSUS_WEIGHT = 0.8
_CENSUS_WEIGHT_IF_SAID = 0.4
# The audio alone keeps this share, so that a rare name that was plainly spelt is never lost.
_AUDIO_SHARE = 0.15
# Whisper is too sure of its mistakes, so the rest goes to how near a name is to what it wrote.
_SCORE_WEIGHT = 0.6
# For Whisper's own first choice, if it has no doubt of it.
_PLAINLY_HEARD_NATS = 3
# Given back for each letter, or the census would always favour the spelling that has lost one.
_LETTER_NATS = 2.4
_MOVED_GAP_NATS = 3
_NEW_GAP_NATS = 3
_LOST_GAP_NATS = 5
# Each costs a pass of the decoder.
_MOST_PROPOSALS = 5
_RUNS_CUT = 2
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


def _letters(run: str) -> str:
    return "".join(bare_words(run)).upper()


def _prior(spelling: Spelling) -> float:
    return _CENSUS_WEIGHT * (_log_chance(spelling) + _LETTER_NATS * len("".join(spelling)))


def _nearness(runs: Scores, spellings: Sequence[Spelling]) -> list[float]:
    """Each spelling's log probability, as a mishearing of the run that suits it best."""
    nats = mishearing_nats(list(map(_letters, runs)), list(map("".join, spellings)))
    return list((np.array(list(runs.values()))[:, None] - nats).max(axis=0))


def _proposals(runs: Scores, heard: Scores) -> list[Spelling]:
    """Names near `runs` that were not `heard`, and that would be likelier than any that was."""
    cuts = [cut for run in list(runs)[:_RUNS_CUT] for cut in _cuts(run)]
    names = [pair for cut in cuts for pair in zip(cut, _parts(cut), strict=True)]
    near = {
        part: names_near([name for name, its_part in names if its_part is part], part)
        for part in Part
    }
    spellings = [
        spelling
        for cut in cuts
        for spelling in itertools.product(
            *([name, *near[part][name]] for name, part in zip(cut, _parts(cut), strict=True))
        )
    ]
    pairs = zip(_nearness(runs, spellings), spellings, strict=True)
    scored = sorted(((nearness + _prior(each), each) for nearness, each in pairs), reverse=True)
    least = max(score + _prior(_likeliest_cut(run)) for run, score in heard.items())
    heard_letters = list(map(_letters, heard))
    proposals: dict[str, Spelling] = {}
    for _, spelling in itertools.takewhile(lambda pair: pair[0] > least, scored):
        letters = "".join(spelling)
        # A score says nothing of what follows, so it cannot judge a spelling that stops early.
        if not any(each.startswith(letters) for each in heard_letters):
            proposals.setdefault(letters, spelling)
    return list(proposals.values())[:_MOST_PROPOSALS]


def _total(scores: Scores) -> float:
    return float(np.logaddexp.reduce(list(scores.values())))


def _shared_out(total: float, by_audio: Scores, with_census: Scores) -> Scores:
    """Rivals share out anew what probability they had."""
    audio_scale = total - _total(by_audio) + math.log(_AUDIO_SHARE)
    census_scale = total - _total(with_census) + math.log(1 - _AUDIO_SHARE)
    return {
        text: float(np.logaddexp(by_audio[text] + audio_scale, with_census[text] + census_scale))
        for text in by_audio
    }


def _only_runs(texts: Scores) -> Scores:
    """Of the texts that spell one run."""
    runs: Scores = {}
    for text, score in texts.items():
        if len(found := _RUN.findall(text)) == 1 and len(_letters(found[0])) <= _LONGEST_LETTERS:
            runs.setdefault(found[0], score)
    return runs


def _weighed(heard: Scores, proposed: Scores, runs: Scores) -> Scores:
    by_audio: Scores = defaultdict(lambda: -math.inf)
    with_census: Scores = defaultdict(lambda: -math.inf)
    first = next(iter(heard))
    for text, score in (heard | proposed).items():
        cuts = {run: _likeliest_cut(run) for run in _RUN.findall(text)}
        belief = score
        if runs and len(cuts) == 1:
            (nearness,) = _nearness(runs, list(cuts.values()))
            belief = _SCORE_WEIGHT * score + (1 - _SCORE_WEIGHT) * nearness
        belief += sum(map(_prior, cuts.values()))
        if text == first:
            belief += _PLAINLY_HEARD_NATS * math.exp(score)
        recut = text
        if not _EXPLAINS.search(text):
            for run, cut in cuts.items():
                recut = recut.replace(run, _written(cut))
        by_audio[recut] = np.logaddexp(by_audio[recut], score)
        with_census[recut] = np.logaddexp(with_census[recut], belief)
    return _shared_out(_total(heard), by_audio, with_census)


def _with_proposals(heard: Scores, score: Callable[[str], float]) -> Scores:
    """The likeliest text is tried with other names in place of the one run that it spells."""
    first = next(iter(heard))
    runs = _only_runs(heard)
    if not _only_runs({first: 0}) or _EXPLAINS.search(first):
        return _weighed(heard, {}, {})
    run = next(iter(runs))
    before, _, after = first.partition(run)
    sources = runs
    if lead_in := _LEADS_IN.fullmatch(before):
        # "Oh, M-A-R" may be Omar, and the audio can judge that only without the "Oh".
        sources = {f"{_LETTER_WORDS[lead_in[1].lower()]}-{run}": runs[run]} | runs
        before = ""
    texts = (before + _written(each) + after for each in _proposals(sources, runs))
    proposed = {text: score(text) for text in texts}
    # Any reading may match a record, so a proposal stays only if it beats all that was heard.
    weighed = _weighed(heard, proposed, sources)
    winner = _letters(max(weighed, key=weighed.__getitem__))
    return _weighed(heard, {t: s for t, s in proposed.items() if _letters(t) == winner}, sources)


def _as_said_names(heard: Scores) -> Scores:
    """Only readings that end in a full name compete, so no other words become one."""
    names = {text: found.groups() for text in heard if (found := _SAID_NAME.search(text))}
    if not names:
        return heard
    by_audio = {text: heard[text] for text in names}
    with_census = {}
    for text, name in names.items():
        chance = _log_chance(tuple(_letters(word).replace("'", "") for word in name))
        with_census[text] = heard[text] + _CENSUS_WEIGHT_IF_SAID * chance
    return heard | _shared_out(_total(by_audio), by_audio, with_census)


def as_names(heard: Scores, score: Callable[[str], float]) -> Scores:
    """`heard` has the likeliest first, and `score` gives any other text's log probability.

    Spellings compete only with those that have the same words around them.
    """
    groups: dict[tuple[str, ...], Scores] = defaultdict(dict)
    for text, log_probability in heard.items():
        spelt = _AMONG_LETTERS.sub(lambda word: f"-{_LETTER_WORDS[word[1].lower()]}-", text)
        groups[tuple(bare_words(_RUN.sub("", spelt)))].setdefault(spelt, log_probability)
    best, *others = groups.values()
    scores = _with_proposals(best, score)
    for rivals in others:
        scores |= _weighed(rivals, {}, {})
    return dict(sorted(_as_said_names(scores).items(), key=lambda item: -item[1]))
