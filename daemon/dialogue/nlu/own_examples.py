"""Makes a clinic's own examples count, with no training: by their nearness to what was said.

The general-purpose embedder is used, since the turn encoder has learnt to tell only its own labels
apart. A turn takes an example's label if it is nearer to that than to the shipped examples.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from clinicline.daemon.dialogue.nlu.frame import Frame
from clinicline.daemon.lang.example_turns import all_examples
from clinicline.daemon.triage.words import bare
from clinicline.models.embedding import Embedder
from clinicline.models.turn_labels import QUESTIONS, REQUESTS, Context

_SHIPPED_EXAMPLES = 900
# Cosines. Below the first, two sentences share at most a topic.
_NEAR = 0.42
_THE_SAME = 0.97
# A few examples of the clinic's are up against hundreds.
_HEAD_START = 0.04
# It takes more to overrule a request that the encoder is sure of.
_SURELY_KNOWN = 0.97
_TO_OVERRULE = 0.12
_STEEPNESS = 40


class OwnExamples:
    def __init__(self, own: Mapping[str, Sequence[str]], language: str, embedder: Embedder) -> None:
        """`own` is by label, or by the name of a flow that the clinic has added."""
        self._embedder = embedder
        self._own = {name: embedder.examples(list(map(bare, own[name]))) for name in own}
        openings = [each for each in all_examples(language) if each.context == Context.OPEN]
        shipped = openings[:: 1 + len(openings) // _SHIPPED_EXAMPLES]
        self._shipped = embedder.examples([bare(each.text) for each in shipped])
        self._are_rivals = {
            name: np.array([name not in each.labels for each in shipped]) for name in own
        }

    def applied_to(self, frame: Frame, text: str) -> Frame:
        said = self._embedder.sentence(bare(text))
        nearness = {name: float((each @ said).max()) for name, each in self._own.items()}
        name = max(nearness, key=nearness.__getitem__)
        rivals = np.sort((self._shipped @ said)[self._are_rivals[name]])[-3:]
        others = {*REQUESTS} - {name, "message"}
        is_known = max(frame.labels.get(other, 0) for other in others) >= _SURELY_KNOWN
        margin = _TO_OVERRULE if is_known else -_HEAD_START
        lead = nearness[name] - max(float(rivals.mean()) + margin, _NEAR)
        share = 1.0 if nearness[name] >= _THE_SAME else 1 / (1 + np.exp(-_STEEPNESS * lead))
        labels = dict(frame.labels)
        if labels.get(name, 0) < share:
            # Whoever needs a clinician is never talked out of it by a likeness.
            for other in {*REQUESTS, *QUESTIONS} - {"clinical", "critical_result"}:
                labels[other] = labels.get(other, 0) * (1 - share)
            labels[name] = float(share)
        return replace(frame, labels=labels)
