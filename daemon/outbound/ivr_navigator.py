"""Finding the way through a phone tree. No I/O: what was heard goes in, and an action comes out."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from rapidfuzz import fuzz

from clinicline.daemon.lang.en.normalise import digits_in
from clinicline.daemon.outbound import disclosures
from clinicline.daemon.outbound.actions import Navigate
from clinicline.daemon.outbound.assignment import Assignment, MenuStep
from clinicline.daemon.outbound.ivr_menus import Option
from clinicline.daemon.outbound.ivr_scoring import OPERATOR, UNKNOWN, VIA, DestinationScorer
from clinicline.daemon.outbound.machine_detection import VoiceDecision, asks_for_a_fact
from clinicline.daemon.settings.content.outbound import PATIENT_FACTS, OutboundScript

MAX_MOVES = 20
_SAME_MENU = 0.6
_NEW_WORDS_OF_A_DEAD_END = 9
_ENTRIES = 2
_SAME_DIGITS = 70


@dataclass(eq=False)
class _VisitedMenu:
    options: list[Option]
    words: set[str]
    tried: list[Option] = field(default_factory=list)
    chosen: Option | None = None
    presses: int = 0  # of `chosen`
    was_early: bool = False
    waits: bool = False
    is_private: bool = False  # it came after a patient's ID, and may name them

    def likeness(self, heard: Sequence[Option]) -> float:
        """By labels alone, because keys move."""
        return sum(any(map(option.is_like, self.options)) for option in heard) / len(heard)

    def update(self, heard: Sequence[Option]) -> None:
        def is_outdated(old: Option) -> bool:
            return any(new.is_like(old) or (new.key and new.key == old.key) for new in heard)

        self.options = [*(old for old in self.options if not is_outdated(old)), *heard]

    def rule_out_chosen(self) -> None:
        self.tried += [self.chosen] if self.chosen else []
        self.chosen = None
        self.presses = 0


class IvrNavigator:
    """None from any method means that it does not know what to do."""

    def __init__(
        self,
        script: OutboundScript,
        goal: DestinationScorer,
        job: Assignment,
        threshold: float,
        tones: str,
    ) -> None:
        self.in_band = tones == "in_band" or (tones == "auto" and job.memory.in_band)
        self.gave: list[str] = []
        self.moves = 0
        self.has_guessed = False  # it pressed from memory, before the option was read out
        self._script = script
        self._goal = goal
        self._facts = job.facts
        self._threshold = threshold
        self._may_switch_tones = tones == "auto"
        self._known = job.memory.routes.get(job.task, [])
        self._path: list[_VisitedMenu] = []
        self._left: list[_VisitedMenu] = []
        self._entries: Counter[str] = Counter()
        self._entered = ""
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
    def has_named_a_patient(self) -> bool:
        return any(name in PATIENT_FACTS for name in self.gave)

    def from_memory(self, heard: Sequence[Option]) -> Navigate | None:
        """While a menu is still speaking. It must have begun just as it did last time."""
        depth = len(self._path)
        if not heard or depth >= len(self._known) or self._find(heard):
            return None
        step = self._known[depth]
        as_before = len(heard) <= len(step.menu) and all(map(Option.is_same, heard, step.menu))
        if step.waits or not step.chosen.key or not as_before:
            return None
        self._path.append(menu := _VisitedMenu(list(step.menu), set(), was_early=True))
        self.has_guessed = True
        return self._choose(menu, step.chosen, "remembered")

    def fits(self, voice: VoiceDecision) -> bool:
        """One of its options leads to the goal, or towards it."""
        return any(self._goal.confidence(option.label) > OPERATOR for option in voice.options)

    def hears(self, voice: VoiceDecision) -> None:
        self._is_the_office = self._is_the_office or self._goal.is_the_office(voice.cues.text)

    def on_recording(self, voice: VoiceDecision) -> None:
        self._since_press = [*self._since_press[-5:], voice]

    def on_menu(self, voice: VoiceDecision) -> Navigate | None:
        if answer := self._check_entry(voice) or (not self.fits(voice) and self._enter(voice)):
            return answer
        words = {word.text for word in voice.cues.words}
        if menu := self._find(voice.options):
            self._come_back_to(menu, voice, words)
        else:
            self._path.append(
                menu := _VisitedMenu(voice.options, words, is_private=self.has_named_a_patient)
            )
        if menu.chosen and any(map(menu.chosen.is_same, menu.options)):
            return self._choose(menu, menu.chosen, "again")
        ranked = self._ranked(menu)
        if ranked and ranked[0][0] > OPERATOR:
            return self._choose(menu, ranked[0][1], f"{ranked[0][0]:.2f}")
        is_open = voice.cues.has("open_question") and sum(bool(o.key) for o in voice.options) < 2
        return self._say_the_desk() if is_open else None

    def choose(self, key_or_words: str) -> Navigate | None:
        """A model's choice, which must be on offer."""
        menu = self._path[-1] if self._path else _VisitedMenu([], set())
        for option in self._open(menu):
            forbidden = self._script.cues(option.label).has("never")
            if key_or_words == (option.key or option.words) and not forbidden:
                return self._choose(menu, option, "model")
        return None

    def fall_back(self) -> Navigate | None:
        """No option surely fits: back up, take the operator or a doubtful option, or try 0."""
        if not self._path:
            return self.ask_for_operator()
        menu = self._path[-1]
        parent = self._path[-2] if len(self._path) > 1 else None
        ranked = self._ranked(menu)
        cues = self._script.cues
        back = next((each for each in self._open(menu) if cues(each.label).has("back")), None)
        others = (
            [worth for worth, o in self._ranked(parent) if o != parent.chosen] if parent else []
        )
        better_behind = parent and (parent.was_early or max(others, default=0) >= VIA - 0.1)
        if back and (better_behind or not ranked):
            return self._choose(menu, back, "back")
        if ranked:
            return self._choose(menu, ranked[0][1], f"{ranked[0][0]:.2f}")
        # Whoever answers at another desk can transfer the call.
        desks = (o for o in self._open(menu) if not cues(o.label).has("never", "back", "recorded"))
        other = next(desks, None) if self._threshold <= UNKNOWN else None
        return self.ask_for_operator() or (self._choose(menu, other, "any desk") if other else None)

    def on_prompt(self, voice: VoiceDecision) -> Navigate | None:
        if answer := self._check_entry(voice) or self._enter(voice):
            return answer
        if voice.cues.has("open_question", "is_a_machine"):
            return self._say_the_desk()
        # It may be understood when it asks again.
        self._entries["unknown"] += 1
        return Navigate(why="waits") if self._entries["unknown"] == 1 else self.ask_for_operator()

    def ask_for_operator(self) -> Navigate | None:
        """By key, and then by voice."""
        self._entries["operator"] += 1
        if self._entries["operator"] > _ENTRIES or self._threshold > OPERATOR:
            return None
        if self._entries["operator"] == 1:
            return self._move(Navigate(keys="0", why="operator"))
        return self._move(Navigate(words=self._script.tasks.say["operator"], why="operator"))

    def _say_the_desk(self) -> Navigate | None:
        self._entries["desk"] += 1
        if self._entries["desk"] > _ENTRIES:
            return self.ask_for_operator()
        words = self._goal.asks_for if self._entries["desk"] == 1 else self._goal.transfer_to
        return self._move(Navigate(words=f"{words.capitalize()}.", why="asked what for"))

    def _find(self, heard: Sequence[Option]) -> _VisitedMenu | None:
        # Every menu may offer these, so they tell none from another.
        own = [o for o in heard if not self._script.cues(o.label).has("back", "operator", "never")]
        menus = [*self._path[::-1], *self._left]
        return next((menu for menu in menus if menu.likeness(own or heard) >= _SAME_MENU), None)

    def _come_back_to(self, menu: _VisitedMenu, voice: VoiceDecision, words: set[str]) -> None:
        menu.update(voice.options)
        if menu in self._left:
            self._left.remove(menu)
            self._path.append(menu)
            menu.rule_out_chosen()
            return
        deeper = self._path[self._path.index(menu) + 1 :]
        self._path, self._left = self._path[: len(self._path) - len(deeper)], [*self._left, *deeper]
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
            self._known = []
        elif deeper or menu.presses >= _ENTRIES or (is_dead_end and not was_refused):
            menu.rule_out_chosen()
        elif self._may_switch_tones and menu.chosen and menu.chosen.key and not was_refused:
            self.in_band = not self.in_band
        menu.was_early = False

    @staticmethod
    def _open(menu: _VisitedMenu) -> list[Option]:
        return [each for each in menu.options if not any(map(each.is_same, menu.tried))]

    def _ranked(self, menu: _VisitedMenu) -> list[tuple[float, Option]]:
        scored = ((self._goal.confidence(each.label), each) for each in self._open(menu))
        return sorted((p for p in scored if p[0] >= self._threshold), key=lambda pair: -pair[0])

    def _choose(self, menu: _VisitedMenu, option: Option, why: str) -> Navigate | None:
        menu.presses = 1 + menu.presses * bool(menu.chosen and option.is_same(menu.chosen))
        menu.chosen = option
        words = f"{option.words.capitalize()}." if option.words else ""
        return self._move(Navigate(option.key, words, f"{option.label} ({why})"))

    def _move(self, move: Navigate) -> Navigate | None:
        self.moves = self.moves + 1
        self._since_press = []
        return move if self.moves <= MAX_MOVES else None

    def _enter(self, voice: VoiceDecision) -> Navigate | None:
        cues = voice.cues
        is_a_question = asks_for_a_fact(cues) and not cues.has("enter")
        starts = (match.start for match in cues.of("enter") if match.end > cues.last("invalid"))
        begins = min(starts, default=0 if is_a_question else -1)
        named = self._script.facts_in(cues, begins) if begins >= 0 else []
        # No tree looks a patient up by name, and a voicemail box may ask for one.
        allowed = self._facts.keys() - {"patient_name", "records"}
        allowed -= set() if self._is_the_office else set(PATIENT_FACTS)
        if not (name := next((name for name in named if name in allowed), None)):
            return None
        self._entries[name] += 1
        if self._entries[name] > _ENTRIES + 1:
            return None
        if self._entries[name] == _ENTRIES + 1 and self._may_switch_tones:
            self.in_band = not self.in_band
        value = self._facts[name]
        self._entered = keys = disclosures.keyed(name, value, cues.has("short_year"))
        self.gave += [name] * (name not in self.gave)
        may_speak = re.search(r"(?i)\b(?:say|speak|state)\b", cues.text)
        if is_a_question or (may_speak and re.search("[A-Za-z]", value)):
            return self._move(Navigate(words=f"{disclosures.spoken(name, value)}.", why=name))
        return self._move(Navigate(keys + "#" * cues.has("pound"), why=name))

    def _check_entry(self, voice: VoiceDecision) -> Navigate | None:
        """As in "You entered 1234. If that is correct, press 1"."""
        cues = self._script.cues
        say = self._script.tasks.say
        echoed = digits_in(voice.cues.text)
        is_other = len(echoed) >= len(self._entered) > 0
        is_wrong = is_other and fuzz.partial_ratio(echoed, self._entered) < _SAME_DIGITS
        refusals = [each for each in voice.options if cues(each.label).has("incorrect")]
        agreements = [
            o for o in voice.options if cues(o.label).has("correct") and o not in refusals
        ]
        if agreements and len(voice.options) <= 3 and self.moves:
            option = refusals[0] if is_wrong and refusals else agreements[0]
            words = say["no" if is_wrong else "yes"] * (not option.key)
            return self._move(Navigate(option.key, words, option.label))
        if voice.cues.has("is_that_right") and self.moves and not voice.options:
            return self._move(Navigate(words=say["no" if is_wrong else "yes"], why="checked"))
        return None
