"""Writes the triage rules as a Markdown page, for a clinician to read and sign."""

import re
from collections.abc import Iterable, Iterator

from clinicline.daemon.settings.snapshot import Snapshot
from clinicline.daemon.triage.schema import ClassifierPolicy, Level, Rule

_MEANING = {
    Level.emergency: "Transferred at once",
    Level.clarify: "Asked one question, and transferred unless the answer is no",
    Level.urgent: "The nurse is rung",
    Level.routine: "Passed straight to staff",
}


def _text(words: str) -> str:
    return re.sub(r"([\\`*_<>\[\]])", r"\\\1", " ".join(words.split()))


def _quoted(sentences: Iterable[str]) -> str:
    return "; ".join(f'"{_text(sentence)}"' for sentence in sentences)


def _patterns(patterns: Iterable[str]) -> str:
    return ", ".join(f"`{pattern.replace('`', '')}`" for pattern in patterns)


def _condition(when: str) -> str:
    needs = [need.strip().replace("_", " ").split("/") for need in when.split("+")]
    return " AND ".join(f"({' or '.join(need)})" if len(need) > 1 else need[0] for need in needs)


def _rule(snapshot: Snapshot, rule: Rule) -> Iterator[str]:
    rulebook = snapshot.rulebook
    level = Level[rule.level]
    yield f"\n### {rule.id}\n"
    yield from (f"- **Fires on:** {_condition(when)}" for when in rule.when)
    if rule.classifier:
        yield f"- **Fires on:** the classifier's score, for the kind {rule.classifier}"
    said_at = Level.emergency if level is Level.clarify else level
    facts = {
        "Fires nothing, but its words are said after": ", ".join(rule.speaks_after),
        "Unless": ", ".join(rule.unless),
        "Even if it has stopped": "yes" if rule.even_if_over else "",
        "Asks, when in doubt": _quoted([rulebook.question(rule)]) if level >= Level.clarify else "",
        "Says": _quoted([rulebook.say(rule, said_at)]) if level > Level.routine else "",
        "Route": _text(rule.route),
        "Must fire": _quoted(rule.must_fire),
        "Must not fire": _quoted(rule.must_not_fire),
        "Source": _text(rule.source) or "none given",
    }
    yield from (f"- **{name}:** {fact}" for name, fact in facts.items() if fact)


def _same_day(snapshot: Snapshot) -> Iterator[str]:
    source = snapshot.script.same_day
    yield "\n## Same-day complaints\n"
    if not source.complaint:
        yield "None is listed."
        return
    yield "These are booked for today. A red flag, or no opening today, goes to the nurse."
    for name, complaint in source.complaint.items():
        yield f"\n### {name}\n"
        facts = {
            "Fires on": _patterns(complaint.said),
            "Unless": _patterns(complaint.unless),
            "Asks": _quoted([complaint.question]) if complaint.question else "nothing",
            "Red flags": _patterns(complaint.red_flags),
            "Youngest, in months": complaint.youngest_months,
            "Safety net": _quoted([complaint.safety_net]),
            "Must fire": _quoted(complaint.must_fire),
            "Must not fire": _quoted(complaint.must_not_fire),
            "Must be a red flag": _quoted(complaint.must_flag),
            "Source": _text(complaint.source) or "none given",
        }
        yield from (f"- **{title}:** {fact}" for title, fact in facts.items() if fact)
    yield "\n### Their lists\n"
    for name, words in source.words.items():
        yield f"- **{name.replace('_', ' ')}:** {_patterns(words)}"


def _classifier(policy: ClassifierPolicy) -> Iterator[str]:
    yield "\n## The classifier\n"
    yield (
        f"It transfers at a score of {policy.emergency}, asks at {policy.clarify} and rings the "
        f"nurse at {policy.urgent}. It settles a sign under {policy.settles_below}, and turns a "
        f"transfer into a question under {policy.asks_below}. It lowers no sign but these:\n"
    )
    lists = {
        "It may settle": policy.may_settle,
        "If happening, it must at least ask about": policy.may_ask_about,
        "Only if named, supposed or over, it may settle": policy.may_settle_if_doubtful,
    }
    for title, signs in lists.items():
        yield f"- **{title}:** {', '.join(signs).replace('_', ' ') or 'none'}"


def _lines(snapshot: Snapshot) -> Iterator[str]:
    source = snapshot.rulebook.source
    review = snapshot.review
    yield f"# Triage rules of {_text(snapshot.settings.clinic.name)}\n"
    if review and not snapshot.review_warning:
        yield f"Version {snapshot.triage_digest}, reviewed by {_text(review.by)} on {review.date}."
    else:
        yield f"Version {snapshot.triage_digest}. **Warning: {snapshot.review_warning}.**"
    yield (
        "\nA sign that is denied or long past counts for nothing. One that is only supposed is "
        "asked about, and one that is over goes to the nurse. Symptoms that are said far apart "
        "are asked about, but context counts from anywhere in a call."
    )
    for level in reversed(Level):
        yield f"\n## {level.name.capitalize()}: {_MEANING[level].lower()}"
        for rule in source.rule:
            if rule.level == level.name:
                yield from _rule(snapshot, rule)
    yield from _same_day(snapshot)
    yield from _classifier(source.classifier)
    yield "\n## Signs\n"
    yield "`a/b` is either word, `{list}` a list below, and `..` or `~` a few other words.\n"
    for name, sign in source.sign.items():
        unless = f" Unless {_patterns(sign.unless)}." if sign.unless else ""
        said = _patterns([*sign.named, *sign.alone, *sign.said])
        yield f"- **{name.replace('_', ' ')}:** {said}.{unless}"
    tables = {
        "Context": source.context,
        "Lists": source.words,
        "Denial, time and figures of speech": dict(source.scope),
        "Answers": dict(source.answers),
    }
    for title, table in tables.items():
        yield f"\n## {title}\n"
        yield from (f"- **{name.replace('_', ' ')}:** {_patterns(table[name])}" for name in table)


def rule_page(snapshot: Snapshot) -> str:
    return "\n".join(_lines(snapshot))
