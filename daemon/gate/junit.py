"""Writes a gate run as JUnit XML, for CI systems."""

import re
from xml.etree.ElementTree import Element, SubElement, tostring

from clinicline.daemon.gate.results import GateRun

_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def junit_xml(run: GateRun) -> str:
    counts = {
        "tests": len(run.scenarios),
        "failures": sum(not result.passed for result in run.scenarios),
        "errors": 0,
        "skipped": sum(bool(result.skipped) for result in run.scenarios),
        "time": run.seconds,
    }
    totals = {key: str(value) for key, value in counts.items()}
    root = Element("testsuites", totals)
    suite = SubElement(root, "testsuite", totals, name=f"clinicline gate {run.id}")
    properties = SubElement(suite, "properties")
    facts = run.model_dump(include={"mode", "content", "rubric", "seed", "caller"})
    for name, value in (facts | {f"bar.{g}": bar for g, bar in run.lower_bars.items()}).items():
        SubElement(properties, "property", name=name, value=str(value))
    for result in run.scenarios:
        seconds = f"{sum(attempt.seconds for attempt in result.attempts):.3f}"
        case = SubElement(suite, "testcase", classname=result.group, name=result.name, time=seconds)
        if result.skipped:
            SubElement(case, "skipped", message=result.skipped)
        elif not result.passed:
            failure = SubElement(case, "failure", message=str(result.failures[0]))
            failure.text = "\n".join(map(str, result.failures))
            SubElement(case, "system-out").text = "\n".join(
                f"seed {attempt.seed}, {line['speaker']}: {line['text']}"
                for attempt in result.attempts
                if not attempt.passed
                for line in attempt.transcript
            )
    return _NOT_IN_XML.sub("", tostring(root, "unicode", xml_declaration=True))
