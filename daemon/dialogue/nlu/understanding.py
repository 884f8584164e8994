"""The models and word lists that read a caller, loaded once for all calls."""

import functools
import re
from dataclasses import replace

from clinicline.daemon.dialogue.nlu.formulary import shared_formulary
from clinicline.daemon.dialogue.nlu.frame import Frame, read_frame
from clinicline.daemon.dialogue.nlu.own_examples import OwnExamples
from clinicline.daemon.lang.en import normalise
from clinicline.daemon.lang.en.name_matching import NameMatcher
from clinicline.daemon.lang.en.terms import Terms
from clinicline.daemon.settings.content.language import load_language
from clinicline.daemon.settings.content.script import Script
from clinicline.daemon.triage.complaints import ComplaintReader
from clinicline.daemon.triage.rulebook import Rulebook
from clinicline.daemon.triage.words import split_words
from clinicline.models.embedding import Embedder
from clinicline.models.turn_encoder import shared_turn_encoder
from clinicline.models.turn_labels import FREE_CONTEXTS, Context

_REMEMBERED_TURNS = 64
# A keyword multiplies the odds of its request by this, from at least the floor.
_KEYWORD_ODDS = 20
_KEYWORD_FLOOR = 0.02
_PROVIDER_TITLE = re.compile(r"^(?:dr|doctor|ms|miss|mrs|mr|nurse) ")


class Understanding:
    def __init__(
        self, script: Script, embedder: Embedder, rulebook: Rulebook, code: str = "en"
    ) -> None:
        """`code` names the language's folders, in config/lang and models/turns."""
        words = load_language(code)
        own = script.intents
        self.script = script
        self.code = code
        self.signs = rulebook.reader
        self.answers = rulebook.answers
        self.complaints = ComplaintReader(script.same_day, self.signs)
        self.embedder = embedder
        self.not_names = frozenset(word.lower() for word in (*words.not_names, *own.not_names))
        self.made_of_noise = frozenset(words.made_of_noise)
        self.generic_words = frozenset(words.generic_words)
        self.hedges = frozenset(words.hedges)
        self.plain_yeses = frozenset(words.plain_yeses)
        self.names = NameMatcher((*words.homophones, *own.homophones))
        self.formulary = shared_formulary(script, self.signs)
        self.drug_names = self.formulary.names
        self.drugs = self.formulary.terms
        self.providers = Terms(_ways_to_say_providers(script))
        self.read = functools.lru_cache(_REMEMBERED_TURNS)(self._read)

    @functools.cached_property
    def _own_examples(self) -> OwnExamples | None:
        own = self.script.own_examples
        return OwnExamples(own, self.code, self.embedder) if own else None

    def warm_up(self) -> None:
        """Loads what the first turn would have to wait for."""
        self.read("Hello", Context.OPEN)

    def _read(self, text: str, context: Context) -> Frame:
        frame = read_frame(shared_turn_encoder(self.code), text, context)
        if context in FREE_CONTEXTS or not frame.labels:
            return frame
        if self._own_examples:
            frame = self._own_examples.applied_to(frame, text)
        labels = dict(frame.labels)
        for name in {match.label for match in self.script.keywords.find(split_words(text))}:
            chance = max(labels.get(name, 0), _KEYWORD_FLOOR)
            labels[name] = _KEYWORD_ODDS * chance / (_KEYWORD_ODDS * chance + 1 - chance)
        return replace(frame, labels=labels)


def _ways_to_say_providers(script: Script) -> dict[str, str]:
    """A part of a name counts only if no other provider has it."""
    parts: dict[str, set[str]] = {}
    whole = {}
    for key, provider in script.schedule.provider.items():
        for said in (provider.name.partition(",")[0], *provider.also_called):
            whole[_PROVIDER_TITLE.sub("", normalise.plain(said))] = key
        for part in _PROVIDER_TITLE.sub("", normalise.plain(provider.name)).split(" ,")[0].split():
            parts.setdefault(part, set()).add(key)
    own = {part: min(keys) for part, keys in parts.items() if len(keys) == 1 and len(part) > 1}
    return {part: key for part, key in own.items() if part not in ("the", "our")} | whole
