"""Finds the way through an IVR (a phone tree) to the desk that a task needs. No I/O.

It chooses menu options, keys in identifiers, backs out of dead ends, and reuses the route that
worked on an earlier call.
"""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from rapidfuzz import fuzz

from clinicline.daemon.lang.en.normalise import digits_in
from clinicline.daemon.outbound import disclosures
from clinicline.daemon.outbound.actions import Navigate
from clinicline.daemon.outbound.assignment import Assignment, MenuStep
from clinicline.daemon.outbound.ivr_menus import Option
from clinicline.daemon.outbound.ivr_scoring import OPERATOR, UNKNOWN, VIA, DestinationScorer
from clinicline.daemon.outbound.machine_detection import VoiceDecision, asks_for_a_fact
from clinicline.daemon.settings.content.outbound import PATIENT_FACTS, OutboundScript

_MAX_MOVES = 20
_SAME_MENU_SHARE = 0.6
_NEW_WORDS_OF_A_DEAD_END = 9
_TRIES = 2
_SAME_DIGITS_RATIO = 70


@dataclass(eq=False)
class _VisitedMenu:
    options: list[Option]
    words: set[str]  # all that it has said
    tried: list[Option] = field(default_factory=list)  # and ruled out
    chosen: Option | None = None
    presses: int = 0  # of `chosen`
    was_early: bool = False  # the key was pressed before the menu had finished
    waits: bool = False  # it ignores a key until it has finished
    is_private: bool = False  # it came after a patient's ID, and may name them

    def likeness(self, heard: Sequence[Option]) -> float:
        """The share of those options that this menu has. Keys change, so only labels count."""
        return sum(any(map(option.is_like, self.options)) for option in heard) / len(heard)

    def update(self, heard: Sequence[Option]) -> None:
        def is_outdated(old: Option) -> bool:
            return any(new.is_like(old) or (new.key and new.key == old.key) for new in heard)

        self.options = [*(old for old in self.options if not is_outdated(old)), *heard]

    def rule_out_chosen(self) -> None:
        if self.chosen:
            self.tried.append(self.chosen)
        self.chosen = None
        self.presses = 0


@dataclass(frozen=True)
class _ScoredOption:
    confidence: float
    option: Option


class IvrNavigator:
    """A method that returns a move returns None when it has no move to offer."""

    def __init__(
        self,
        script: OutboundScript,
        scorer: DestinationScorer,
        assignment: Assignment,
        threshold: float,
        tones: Literal["auto", "rfc4733", "in_band"],
    ) -> None:
        self.in_band = tones == "in_band" or (tones == "auto" and assignment.history.in_band)
        self.gave: list[str] = []  # the facts that have been keyed or spoken
        self.moves = 0
        self.has_used_a_remembered_route = False
        self._script = script
        self._scorer = scorer
        self._facts = assignment.facts
        self._threshold = threshold
        self._may_switch_dtmf_mode = tones == "auto"
        self._remembered_route = assignment.history.routes.get(assignment.task, [])
        self._path: list[_VisitedMenu] = []
        self._left: list[_VisitedMenu] = []  # menus that we have backed out of
        self._entries: Counter[str] = Counter()  # by fact
        self._entered = ""
        self._unknown_prompts = 0
        self._operator_requests = 0
        self._desk_requests = 0
        self._is_the_office = False
        self._since_press: list[VoiceDecision] = []

    @property
    def route(self) -> list[MenuStep]:
        return [
            MenuStep(menu=menu.options, chosen=menu.chosen, waits=menu.waits)
            for menu in itertools.takewhile(lambda menu: not menu.is_private, self._path)
            if menu.chosen
        ]

    @property
    def has_identified_a_patient(self) -> bool:
        return any(name in PATIENT_FACTS for name in self.gave)

    def dial_ahead(self, heard: Sequence[Option]) -> Navigate | None:
        """The remembered key, while the menu is still speaking, if it began as it did last time."""
        depth = len(self._path)
        if not heard or depth >= len(self._remembered_route) or self._find(heard):
            return None
        step = self._remembered_route[depth]
        as_before = len(heard) <= len(step.menu) and all(map(Option.is_same, heard, step.menu))
        if step.waits or not step.chosen.key or not as_before:
            return None
        menu = _VisitedMenu(list(step.menu), set(), was_early=True)
        self._path.append(menu)
        self.has_used_a_remembered_route = True
        return self._choose(menu, step.chosen, "remembered")

    def has_a_useful_option(self, voice: VoiceDecision) -> bool:
        """Whether one of the menu's options leads to the desk, or towards it."""
        return any(self._scorer.confidence(option.label) > OPERATOR for option in voice.options)

    def listen_for_the_office(self, voice: VoiceDecision) -> None:
        self._is_the_office = self._is_the_office or self._scorer.is_the_office(voice.cues.text)

    def on_recording(self, voice: VoiceDecision) -> None:
        self._since_press = [*self._since_press[-5:], voice]

    def on_menu(self, voice: VoiceDecision) -> Navigate | None:
        if answer := self._check_entry(voice):
            return answer
        if not self.has_a_useful_option(voice) and (answer := self._enter_fact(voice)):
            return answer
        words = {word.text for word in voice.cues.words}
        if menu := self._find(voice.options):
            self._come_back_to(menu, voice, words)
        else:
            menu = _VisitedMenu(voice.options, words, is_private=self.has_identified_a_patient)
            self._path.append(menu)
        if menu.chosen and any(map(menu.chosen.is_same, menu.options)):
            return self._choose(menu, menu.chosen, "again")
        ranked = self._ranked(menu)
        if ranked and ranked[0].confidence > OPERATOR:
            return self._choose(menu, ranked[0].option, f"{ranked[0].confidence:.2f}")
        is_open = voice.cues.has("open_question") and sum(bool(o.key) for o in voice.options) < 2
        return self._say_the_desk() if is_open else None

    def choose(self, key_or_words: str) -> Navigate | None:
        """Take the language model's choice, if the menu offers it and it is not forbidden."""
        menu = self._path[-1] if self._path else _VisitedMenu([], set())
        for option in self._untried(menu):
            forbidden = self._script.cues(option.label).has("never")
            if key_or_words == (option.key or option.words) and not forbidden:
                return self._choose(menu, option, "model")
        return None

    def fall_back(self) -> Navigate | None:
        """No option surely fits: back up, take the operator or a doubtful option, or try 0."""
        if not self._path:
            return self.ask_for_operator()
        menu = self._path[-1]
        ranked = self._ranked(menu)
        cues = self._script.cues
        back = next((each for each in self._untried(menu) if cues(each.label).has("back")), None)
        if back and (self._parent_may_offer_better() or not ranked):
            return self._choose(menu, back, "back")
        if ranked:
            return self._choose(menu, ranked[0].option, f"{ranked[0].confidence:.2f}")
        if move := self.ask_for_operator():
            return move
        # Whoever answers at another desk can transfer the call.
        desks = [
            o for o in self._untried(menu) if not cues(o.label).has("never", "back", "recorded")
        ]
        if desks and self._threshold <= UNKNOWN:
            return self._choose(menu, desks[0], "any desk")
        return None

    def _parent_may_offer_better(self) -> bool:
        if len(self._path) < 2:
            return False
        parent = self._path[-2]
        return parent.was_early or any(
            scored.option != parent.chosen and scored.confidence >= VIA - 0.1
            for scored in self._ranked(parent)
        )

    def on_prompt(self, voice: VoiceDecision) -> Navigate | None:
        if answer := self._check_entry(voice) or self._enter_fact(voice):
            return answer
        if voice.cues.has("open_question", "is_a_machine"):
            return self._say_the_desk()
        # It may be understood when it asks again.
        self._unknown_prompts += 1
        return Navigate(why="waits") if self._unknown_prompts == 1 else self.ask_for_operator()

    def ask_for_operator(self) -> Navigate | None:
        """Press 0 the first time, and ask in words the second."""
        self._operator_requests += 1
        if self._operator_requests > _TRIES or self._threshold > OPERATOR:
            return None
        if self._operator_requests == 1:
            return self._move(Navigate(keys="0", why="operator"))
        return self._move(Navigate(words=self._script.tasks.say["operator"], why="operator"))

    def _say_the_desk(self) -> Navigate | None:
        self._desk_requests += 1
        if self._desk_requests > _TRIES:
            return self.ask_for_operator()
        words = self._scorer.asks_for if self._desk_requests == 1 else self._scorer.transfer_to
        return self._move(Navigate(words=f"{words.capitalize()}.", why="asked what for"))

    def _find(self, heard: Sequence[Option]) -> _VisitedMenu | None:
        # Every menu may offer these, so they tell none from another.
        own = [o for o in heard if not self._script.cues(o.label).has("back", "operator", "never")]
        menus = [*self._path[::-1], *self._left]
        return next(
            (menu for menu in menus if menu.likeness(own or heard) >= _SAME_MENU_SHARE), None
        )

    def _come_back_to(self, menu: _VisitedMenu, voice: VoiceDecision, words: set[str]) -> None:
        """A menu is playing again. Decide whether our key was too early, wrong or not detected."""
        menu.update(voice.options)
        if menu in self._left:
            self._left.remove(menu)
            self._path.append(menu)
            menu.rule_out_chosen()
            return
        depth = self._path.index(menu) + 1
        deeper = self._path[depth:]
        self._path = self._path[:depth]
        self._left += deeper
        heard = [*self._since_press, voice]
        new = {word.text for each in heard for word in each.cues.words} - menu.words
        was_refused = any(each.cues.has("invalid") for each in heard)
        is_dead_end = not menu.was_early and len(new) >= _NEW_WORDS_OF_A_DEAD_END
        menu.words |= words
        if menu.was_early and not (deeper or was_refused):
            menu.waits = True
            menu.presses = 0
        elif menu.was_early:
            menu.chosen = None
            self._remembered_route = []
        elif deeper or menu.presses >= _TRIES or (is_dead_end and not was_refused):
            menu.rule_out_chosen()
        elif self._may_switch_dtmf_mode and menu.chosen and menu.chosen.key and not was_refused:
            self.in_band = not self.in_band
        menu.was_early = False

    @staticmethod
    def _untried(menu: _VisitedMenu) -> list[Option]:
        return [each for each in menu.options if not any(map(each.is_same, menu.tried))]

    def _ranked(self, menu: _VisitedMenu) -> list[_ScoredOption]:
        """The untried options that reach the threshold, best first."""
        scored = [_ScoredOption(self._scorer.confidence(o.label), o) for o in self._untried(menu)]
        good_enough = [each for each in scored if each.confidence >= self._threshold]
        return sorted(good_enough, key=lambda each: -each.confidence)

    def _choose(self, menu: _VisitedMenu, option: Option, why: str) -> Navigate | None:
        is_repeat = menu.chosen and option.is_same(menu.chosen)
        menu.presses = menu.presses + 1 if is_repeat else 1
        menu.chosen = option
        words = f"{option.words.capitalize()}." if option.words else ""
        return self._move(Navigate(option.key, words, f"{option.label} ({why})"))

    def _move(self, move: Navigate) -> Navigate | None:
        self.moves += 1
        self._since_press = []
        return move if self.moves <= _MAX_MOVES else None

    def _enter_fact(self, voice: VoiceDecision) -> Navigate | None:
        """Key in or say the identifier that the IVR asks for, if the task may give it."""
        cues = voice.cues
        is_a_question = asks_for_a_fact(cues) and not cues.has("enter")
        starts = (match.start for match in cues.of("enter") if match.end > cues.last("invalid"))
        begins = min(starts, default=0 if is_a_question else -1)
        named = self._script.facts_in(cues, begins) if begins >= 0 else []
        # No IVR looks a patient up by name, and a voicemail box may ask for one.
        allowed = self._facts.keys() - {"patient_name", "records"}
        if not self._is_the_office:
            allowed -= set(PATIENT_FACTS)
        if not (name := next((name for name in named if name in allowed), None)):
            return None
        self._entries[name] += 1
        if self._entries[name] > _TRIES + 1:
            return None
        if self._entries[name] == _TRIES + 1 and self._may_switch_dtmf_mode:
            self.in_band = not self.in_band
        value = self._facts[name]
        self._entered = disclosures.keyed(name, value, cues.has("short_year"))
        if name not in self.gave:
            self.gave.append(name)
        may_speak = re.search(r"(?i)\b(?:say|speak|state)\b", cues.text)
        if is_a_question or (may_speak and re.search("[A-Za-z]", value)):
            return self._move(Navigate(words=f"{disclosures.spoken(name, value)}.", why=name))
        keys = f"{self._entered}#" if cues.has("pound") else self._entered
        return self._move(Navigate(keys, why=name))

    def _check_entry(self, voice: VoiceDecision) -> Navigate | None:
        """Answer a check such as "You entered 1234. If that is correct, press 1"."""
        cues = self._script.cues
        say = self._script.tasks.say
        echoed = digits_in(voice.cues.text)
        is_echoed = len(echoed) >= len(self._entered) > 0
        is_wrong = is_echoed and fuzz.partial_ratio(echoed, self._entered) < _SAME_DIGITS_RATIO
        yes_or_no = say["no" if is_wrong else "yes"]
        refusals = [each for each in voice.options if cues(each.label).has("incorrect")]
        agreements = [
            o for o in voice.options if cues(o.label).has("correct") and o not in refusals
        ]
        if agreements and len(voice.options) <= 3 and self.moves:
            option = refusals[0] if is_wrong and refusals else agreements[0]
            words = "" if option.key else yes_or_no
            return self._move(Navigate(option.key, words, option.label))
        if voice.cues.has("is_that_right") and self.moves and not voice.options:
            return self._move(Navigate(words=yes_or_no, why="checked"))
        return None
