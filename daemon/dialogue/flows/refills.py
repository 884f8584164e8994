"""A refill: its drugs, pharmacy and supply, and the clinic's policy for controlled drugs."""

import re
from dataclasses import replace

from clinicline.daemon.dialogue.commands import Affirm, CorrectSlot, Deny
from clinicline.daemon.dialogue.state import Task, Value
from clinicline.daemon.dialogue.turn import Turn
from clinicline.daemon.lang.en.terms import Terms

_ON_THEIR_LIST = 70
_MOST_DRUGS = 12
# The first two are read back with the drugs.
_DETAILS = ("pharmacy", "supply", "out", "delivery")
SLOTS = ("drugs", *_DETAILS)


def _lay_names(turn: Turn, words: str) -> list[str]:
    """Such as "my water pill", or a bare "my blood pressure"."""
    named = turn.language.formulary.named
    bare = words.lower().strip(" .").removeprefix("my ").removeprefix("the ")
    return named(words) or [each for each in named(f"{bare} pills") if each == bare]


def _name_of(turn: Turn, words: str) -> list[str]:
    """The patient's own list is short, so a rougher likeness to it will do."""
    language = turn.language
    who = turn.state.identity
    theirs = who.patient.medications if who.verified else ()
    formulary = language.formulary
    if exact := language.drugs.exactly(words):
        as_listed = (formulary.spoken(drug).lower() for drug in theirs)
        return [next((name for name in as_listed if name == words.lower()), exact)]
    found = language.drugs.find(words)
    if not found and (lay := _lay_names(turn, words)):
        # "My water pill" is the one on their list, if only one could be.
        listed = filter(None, (formulary.on_list(each, theirs) for each in lay))
        found = [(formulary.spoken(drug).lower(), 1) for drug in listed]
    elif not any(confidence == 1 for _, confidence in found):
        own = {formulary.spoken(drug).lower() for drug in theirs}
        brands = {brand: name for brand, name in language.drug_names.items() if name in own}
        found = Terms({name: name for name in own} | brands).find(words, _ON_THEIR_LIST) or found
    return [name for name, _ in found] or [re.sub(r"[^\w' -]", "", words).strip()]


def is_on_their_list(turn: Turn, words: str) -> bool:
    who = turn.state.identity
    theirs = who.patient.medications if who.verified else ()
    return any(turn.language.formulary.on_list(name, theirs) for name in _name_of(turn, words))


def medication_field(turn: Turn, task: Task) -> str | None:
    fields = turn.script.flows.field
    return next(
        (name for name in turn.flow(task).fields if fields[name].kind == "medication"), None
    )


def _names(turn: Turn, task: Task) -> list[str]:
    return list(dict.fromkeys(name for words in task.drugs for name in _name_of(turn, words)))


def look_up(turn: Turn, task: Task, name: str) -> None:
    """Once the patient's list can be read."""
    if (held := task.fields.get(name)) and task.drugs and not held.confirmed:
        task.fields[name] = replace(held, value=" and ".join(_names(turn, task)))


def take_drugs(turn: Turn, task: Task, said: Value[tuple[str, ...]]) -> None:
    """They are added to those that were named, unless the caller is putting those right."""
    commands = turn.commands
    name = medication_field(turn, task)
    if not name:
        return
    replaces = commands.has(Deny, CorrectSlot) and not (
        commands.has(Affirm) or turn.said.means("another")
    )
    before = _names(turn, task) if name in task.fields else []
    named = {each for words in said.value for each in _name_of(turn, words)}
    if named == {*before} or (named <= {*before} and not replaces):
        return
    # "The little white one" gives way to its name.
    adds = commands.has(Affirm) or turn.said.means("another") or task.filed_as
    known = (words for words in task.drugs if adds or turn.language.formulary.named(words))
    task.drugs = (*(() if replaces or not before else known), *said.value)[:_MOST_DRUGS]
    task.fields[name] = Value(" and ".join(_names(turn, task)), said.confidence, said.line)


def leave_out(turn: Turn, task: Task, drugs: tuple[str, ...]) -> bool:
    """False if those are all that the request has, or none of them."""
    unwanted = {name for words in drugs for name in _name_of(turn, words)}
    kept = tuple(name for name in _names(turn, task) if name not in unwanted)
    if not 0 < len(kept) < len(_names(turn, task)) or not (name := medication_field(turn, task)):
        return False
    task.drugs = kept
    task.fields[name] = Value(" and ".join(kept), 1, turn.state.lines)
    return True


def take_details(turn: Turn, task: Task) -> None:
    for name in _DETAILS:
        if not (said := turn.commands.slots.get(name)):
            continue
        held = task.get(name)
        if name == "out":
            said = replace(said, value=True)
        elif held and str(said.value).lower() in held.lower():
            continue
        task.fields[name] = said
        if name in _DETAILS[:2] and (drugs := task.fields.get("medication")):
            task.fields["medication"] = replace(drugs, confirmed=False)


def in_words(turn: Turn, task: Task) -> str:
    words = str(task.get(medication_field(turn, task) or ""))
    said = " ".join(task.drugs).lower()
    for brand, name in turn.language.drug_names.items():
        # They may know it only by its brand.
        if brand != name and re.search(rf"\b{re.escape(brand.lower())}\b", said):
            words = re.sub(rf"\b{re.escape(name)}\b(?!, or )", f"{name}, or {brand}", words)
    if supply := task.get("supply"):
        words = turn.phrase("refill_supply", drugs=words, supply=supply)
    if pharmacy := task.get("pharmacy"):
        words = turn.phrase("refill_pharmacy", drugs=words, pharmacy=pharmacy)
    return words


def _needs_a_visit(turn: Turn, task: Task, controlled: list[str]) -> bool:
    """True if nothing is left to file."""
    drugs = " and ".join(controlled)
    turn.say("refill_needs_a_visit", drugs=drugs)
    if turn.settings.flows.book:
        turn.begin("book", task.words).fields["reason"] = Value(f"refill of {drugs}", 1, 0)
    task.drugs = tuple(name for name in _names(turn, task) if name not in controlled)
    # The nurse must still hear of someone who has run out, or who cannot book.
    if "out" in task.fields or not turn.settings.flows.book:
        task.drugs += tuple(controlled)
    task.fields["medication"] = replace(task.fields["medication"], value=" and ".join(task.drugs))
    return not task.drugs


def file(turn: Turn, task: Task) -> None:
    formulary = turn.language.formulary
    policy = turn.settings.practice.controlled_refills
    names = _names(turn, task)
    controlled = list(filter(formulary.is_controlled, names))
    is_news = "controlled" not in task.fields
    if controlled:
        task.fields["controlled"] = Value(" and ".join(controlled), 1, 0)
    if controlled and policy == "visit" and is_news and _needs_a_visit(turn, task, controlled):
        turn.state.open.remove(task)
        return
    is_out = "out" in task.fields
    cannot_wait = is_out and any(map(formulary.is_high_alert, {*names} - {*controlled}))
    if (cannot_wait or (controlled and policy == "nurse")) and not turn.state.staff_unreachable:
        turn.file(task, task.flow)
        turn.transfer(
            "nurse",
            "out_of_medication" if cannot_wait else "controlled_refill",
            phrase="to_nurse_refill",
        )
        return
    words = turn.phrase("refill_when_out") if is_out else turn.flow(task).filed
    if task.told == words:
        turn.say("added")
    else:
        turn.conclude(task, words)
    if controlled and policy == "request" and is_news:
        turn.say("refill_controlled")
    turn.file(task, task.flow)
