"""Plays the phone tree and takes keyed numbers."""

from collections.abc import Sequence

from clinicline.tools.sim.office.audio import PATIENCE_S, Frames, OfficeAudio
from clinicline.tools.sim.office.keywords import PURPOSES, has
from clinicline.tools.sim.office.office import KeyedEntry
from clinicline.tools.sim.office.report import SoundKind
from clinicline.tools.sim.office.tree import IvrMenu, IvrOption

_PLAYS = 4  # once, and three repeats
_BETWEEN_KEYS_S = 3.0


def announce(line: OfficeAudio, prompts: Sequence[str], kind: SoundKind = "prompt") -> Frames[None]:
    """Plays them through, whatever is pressed."""
    for prompt in prompts:
        yield from line.say(line.office.voice, prompt, kind)
        yield from line.wait(line.office.gap_s)
    line.keys = ""


def _prompt(
    line: OfficeAudio, prompts: Sequence[str], kind: SoundKind, gap_s: float = 0
) -> Frames[None]:
    """Plays them up to a key, in an office that listens meanwhile."""
    office = line.office
    for place, prompt in enumerate(prompts):
        pause = (gap_s or office.gap_s) if place else 0
        yield from line.wait(pause, lambda: office.keys_interrupt and line.keys)
        yield from line.say(office.voice, prompt, kind, until_key=office.keys_interrupt)
    if not office.keys_interrupt:
        line.keys = ""


def _key(line: OfficeAudio, patience_s: float = PATIENCE_S) -> Frames[str]:
    yield from line.wait(patience_s, lambda: line.keys)
    key = line.keys[:1]
    line.keys = line.keys[1:]
    return key


def _named(line: OfficeAudio, menu: IvrMenu, text: str) -> IvrOption | None:
    for option in menu.options:
        if option.name and option.name.lower() in text.lower():
            return option
    if has(PURPOSES[line.office.task], text):
        return next(option for option in menu.options if option.leads == "desk")
    if has(r"representative|operator|\bagent|person", text):
        return next((option for option in menu.options if option.key == "0"), None)
    return None


def _choose(line: OfficeAudio, menu: IvrMenu) -> Frames[IvrOption | None]:
    lines = line.office.lines
    spoken_tries = 2 if menu.question else 0
    for _ in range(spoken_tries):
        line.forget()
        yield from _prompt(line, [menu.question], "menu")
        text = yield from line.listen(until_key=True)
        if line.keys:
            break
        if option := _named(line, menu, text):
            return option
        yield from announce(line, [lines["misheard"]])
    for _ in range(_PLAYS):
        if not line.keys:
            yield from _prompt(line, menu.prompts(), "menu")
        if key := (yield from _key(line)):
            yield from line.wait(0.4)
            if option := next((one for one in menu.options if one.key == key), None):
                return option
            yield from announce(line, [lines["invalid"]])
    return None


def navigate(line: OfficeAudio) -> Frames[IvrOption | None]:
    """The option that leads to a person, or None if the caller never found one."""
    office = line.office
    path = [line.office.tree]
    yield from _prompt(line, office.preamble, "prompt")
    yield from line.wait(office.gap_s)
    if not office.keys_interrupt:
        line.keys = ""
    while option := (yield from _choose(line, path[-1])):
        if option.menu:
            path.append(option.menu)
        elif option.leads == "back":
            path.pop()
        elif option.leads == "info":
            yield from announce(line, [option.info])
        else:
            return option
        if not office.keys_interrupt:
            line.keys = ""
    yield from announce(line, [office.lines["goodbye"]])
    return None


def enter(line: OfficeAudio, entry: KeyedEntry) -> Frames[None]:
    """After three misses the caller goes on all the same, and the person asks."""
    lines = line.office.lines
    wanted = line.facts.keyed()[entry.field]
    for _ in range(3):
        line.expect(entry.field)
        yield from _prompt(line, [entry.prompt], "prompt")
        typed = ""
        while entry.pound or len(typed) < len(wanted):
            key = yield from _key(line, _BETWEEN_KEYS_S if typed else PATIENCE_S)
            if key in ("", "#"):
                break
            typed += key
        yield from line.wait(0.6)
        line.keys = ""  # a pound that was not asked for
        if typed.isdigit() and entry.read_back:
            yield from _prompt(line, [lines["entered"], *typed, lines["confirm"]], "prompt", 0.1)
            key = yield from _key(line)
            yield from line.wait(0.4)
            if key != "1":
                continue
        if typed == wanted:
            return
        if typed:
            yield from announce(line, [lines["mismatch"]])
