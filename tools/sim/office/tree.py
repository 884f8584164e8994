"""Generates an office's phone tree (IVR menus)."""

from dataclasses import dataclass, replace
from typing import Literal

from clinicline.tools.sim.office.staff import StaffGenerator, StaffMember
from clinicline.tools.sim.office.wordings import SeededChoices


@dataclass(frozen=True)
class IvrOption:
    key: str
    label: str
    leads: Literal["desk", "menu", "person", "info", "back"]
    menu: "IvrMenu | None" = None
    person: StaffMember | None = None
    info: str = ""
    name: str = ""  # what a spoken menu calls it


@dataclass(frozen=True)
class IvrMenu:
    options: tuple[IvrOption, ...]
    key_first: bool
    verb: str
    question: str = ""  # asked instead of the keys by a spoken menu, until that has failed twice

    def prompts(self) -> list[str]:
        prompts = []
        for option in filter(lambda option: option.label, self.options):
            press = f"{self.verb} {'star' if option.key == '*' else option.key}"
            why = option.label if option.label.startswith(("to ", "if ")) else f"for {option.label}"
            text = f"{press} {why}." if self.key_first else f"{why}, {press}."
            prompts.append(text[0].upper() + text[1:])
        return prompts

    def walk(self) -> list["IvrMenu"]:
        return [self, *(menu for one in self.options if one.menu for menu in one.menu.walk())]


def _wrong_options(staff: StaffGenerator, level: str, voice: int) -> list[IvrOption]:
    options = []
    for entry in staff.draw.several(f"{staff.task}.{level}_other", staff.draw.choice([1, 2, 2, 3])):
        label, name, *info = entry.split(" | ")
        if info:
            options.append(IvrOption("", label, "info", info="".join(info), name=name))
        else:
            person = staff.bystander("other", voice, name)
            options.append(IvrOption("", label, "person", person=person, name=name))
    return options


def _keyed(draw: SeededChoices, options: list[IvrOption]) -> list[IvrOption]:
    draw.shuffle(options)
    options.sort(key=lambda option: "other" in option.label)  # a catch-all comes last
    keys = sorted(draw.sample("1234567"[: len(options) + draw.choice([0, 0, 2])], len(options)))
    return [replace(option, key=key) for option, key in zip(options, keys, strict=True)]


def build_tree(
    staff: StaffGenerator, voice: int, operator: StaffMember | None, spanish: bool
) -> IvrMenu:
    """Built from the desk outward. `voice` is that of the other departments' staff."""
    draw = staff.draw
    spoken = staff.draw.chance(1 / 6)
    above = draw.choices([[], ["area"], ["caller"], ["area", "caller"]], [9, 3, 5, 3])[0]
    levels = ["desk"] if spoken else ["desk", *above]
    key_first = draw.chance(0.3)
    verb = "dial" if draw.chance(0.1) else "press"
    back = draw.choice("*9")
    menu = None
    for level in levels:
        label = draw.line(f"{staff.task}.{level}_right")
        name = draw.line(f"{staff.task}.said_right")
        right = IvrOption("", label, "menu" if menu else "desk", menu, name=name)
        options = _keyed(draw, [right, *_wrong_options(staff, level, voice)])
        *most, last = [option.name for option in options]
        question = draw.line(
            draw.choice(["tree.say", "tree.open"]), most=", ".join(most), last=last
        )
        if level != levels[-1]:
            options.append(IvrOption(back, draw.line("tree.back"), "back"))
        elif operator:
            options.append(IvrOption("0", draw.line("tree.operator"), "person", person=operator))
        if spanish and level == levels[-1]:  # unlabelled, since the preamble offers it
            options.append(IvrOption("9", "", "info", info=draw.line("tree.no_spanish")))
        menu = IvrMenu(tuple(options), key_first, verb, question if spoken else "")
    assert menu
    return menu


def with_right_key_moved(menu: IvrMenu, level: int) -> IvrMenu:
    """Swaps it with a neighbour's, so that the old key now leads somewhere wrong."""
    options = list(menu.options)
    right = next(n for n, option in enumerate(options) if option.leads in ("desk", "menu"))
    if level and (below := options[right].menu):
        options[right] = replace(options[right], menu=with_right_key_moved(below, level - 1))
    else:
        other = right - 1 if right else 1
        one = options[right]
        two = options[other]
        options[right] = replace(two, key=one.key)
        options[other] = replace(one, key=two.key)
    return replace(menu, options=tuple(options))
