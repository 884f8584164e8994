"""A run as JUnit XML."""

import re
from xml.etree.ElementTree import Element, SubElement, tostring

from clinicline.daemon.gate.results import GateRun

_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def junit_xml(run: GateRun) -> str:
    counts = {
        "tests": len(run.scenarios),
        "failures": sum(not played.passed for played in run.scenarios),
        "errors": 0,
        "skipped": sum(bool(played.skipped) for played in run.scenarios),
        "time": run.seconds,
    }
    root = Element("testsuites", totals := {key: str(value) for key, value in counts.items()})
    suite = SubElement(root, "testsuite", totals, name=f"clinicline gate {run.id}")
    properties = SubElement(suite, "properties")
    facts = run.model_dump(include={"mode", "content", "rubric", "seed", "caller"})
    for name, value in (facts | {f"bar.{g}": bar for g, bar in run.lower_bars.items()}).items():
        SubElement(properties, "property", name=name, value=str(value))
    for played in run.scenarios:
        seconds = f"{sum(attempt.seconds for attempt in played.attempts):.3f}"
        case = SubElement(suite, "testcase", classname=played.group, name=played.name, time=seconds)
        if played.skipped:
            SubElement(case, "skipped", message=played.skipped)
        elif not played.passed:
            failure = SubElement(case, "failure", message=str(played.failures[0]))
            failure.text = "\n".join(map(str, played.failures))
            SubElement(case, "system-out").text = "\n".join(
                f"seed {attempt.seed}, {line['speaker']}: {line['text']}"
                for attempt in played.attempts
                if not attempt.passed
                for line in attempt.transcript
            )
    return _NOT_IN_XML.sub("", tostring(root, "unicode", xml_declaration=True))
