"""The options that are parsed from the transcript of an IVR menu."""

import pytest

from clinicline.daemon.outbound.ivr_menus import options_in


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("For billing, press 1. For records, press two.", "1 billing; 2 records"),
        ("Thank you for calling press 1 for billing press 2 for records", "1 billing; 2 records"),
        (
            "Listen to the options. Press 1 for billing. To go back, press *.",
            "1 billing; * go back",
        ),
        ("To reach a room, press 1 for the lab. Press 2.", "1 reach a room; 2 the lab"),
        (
            "In an emergency, dial 911. Or dial nine one one. If you are a doctor, dial 3.",
            "3 you are a doctor",
        ),
        ("Press 1 if correct, or 2 to re-enter.", "1 correct; 2 re enter"),
        ("Press for for billing. Press to for records.", "4 billing; 2 records"),
        (
            "You can say billing, medical records, or pharmacy.",
            " billing;  medical records;  pharmacy",
        ),
        (
            "Press 3, 4, sales. Press 5-4 dispatch. Press 9-2 go back.",
            "3 sales; 5 dispatch; 9 go back",
        ),
        ("4 billing press 1 for the operator press 5.", "1 billing; 5 the operator"),
        ("Welcome. 2 pay a bill press 1 for records press 3", "1 pay a bill; 3 records"),
        ("Enter your NPI, then press pound.", ""),
    ],
)
def test_a_menus_options(text, options):
    assert "; ".join(f"{o.key} {o.label}" for o in options_in(text)) == options
