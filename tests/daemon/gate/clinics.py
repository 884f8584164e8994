"""Sound clinics that are unlike the demo in name, hours, providers and policy."""

import tomlkit

_VISITS = {
    "office": {"minutes": 20},
    "sick": {"minutes": 20, "words": ["sick", "sore"], "may_use_holds": True},
    "first": {"minutes": 40},
}
_FAQ = """## Do you offer pain medicine or urgent care?

Our sports medicine and pain service sees asthma and hypertension too. You can use the portal to
ask about any medication. Please take a photo of your medicine list to your visit.
"""
_RIDE = {
    "about": "arrange a ride",
    "examples": ["I need the van to pick me up", "Can you send a ride for my visit"],
    "verify": True,
    "fields": ["pick_up", "call_back"],
    "queue": "transport",
    "route": "van",
    "filed": "I have asked our staff to arrange your ride.",
}

CLINICS = {
    # Adults only, shut on Wednesdays and Monday mornings, with a nurse, video and its own flow.
    "internists": {
        "clinicline.toml": {
            "clinic": {
                "name": "Fall River Internal Medicine",
                "hours": {"mon": "13-18", "tue": "7:30-16", "thu": "9-17", "fri": "8-12"},
                "address": "9 Medicine Bow Road",
            },
            "desk": {"answers_after_hours": False},
            "practice": {"controlled_refills": "visit"},
            "routes": {"van": {}},
        },
        "flows.toml": {
            "flow": {"ride": _RIDE},
            "field": {"pick_up": {"kind": "text", "ask": "Where should we pick you up?"}},
        },
        "schedule.toml": {
            "visit": _VISITS
            | {
                "shot": {"minutes": 10, "words": ["flu shot"], "providers": ["kim"]},
                "video": {"minutes": 20, "video": True, "providers": ["carter"]},
            },
            "provider": {
                "carter": {"name": "Dr. Carter", "youngest": 18, "gender": "man"},
                "ruiz": {"name": "Dr. Ruiz", "youngest": 18, "hours": {"thu": "9-12"}},
                "kim": {"name": "Nurse Kim", "youngest": 18, "visits": ["shot"]},
            },
        },
    },
    # Mornings only, and shut for the first days of the scenarios' week.
    "mornings": {
        "clinicline.toml": {
            "clinic": {
                "name": "Asthma, Pain and Urgent Care Medicine",
                "hours": {"mon-tue": "8-12", "thu-sat": "8-12"},
                "holidays": ["2027-03-04"],
                "closures": [
                    {"name": "a nurse training", "first": "2027-03-01", "last": "2027-03-02"},
                    {"name": "the summer break", "first": "2027-08-02", "last": "2027-08-06"},
                ],
            },
            "desk": {"answers_after_hours": False, "takes_details": False},
            "practice": {"controlled_refills": "nurse"},
        },
        "schedule.toml": {
            "visit": _VISITS,
            "provider": {
                "fall": {"name": "Dr. Fall", "gender": "woman", "days_off": ["2027-03-09"]},
                "osei": {"name": "Dr. Osei", "oldest": 17, "also_called": ["pediatrician"]},
            },
        },
    },
}


def become(folder, name):
    """Turns a demo config folder into that clinic's."""
    for file, tables in CLINICS[name].items():
        document = tomlkit.parse((folder / file).read_text()).unwrap()
        if file == "schedule.toml":
            document = {"usual_visit": "office", "new_patient_visit": "first"}
        for table, keys in tables.items():
            document[table] = document.get(table, {}) | keys
        (folder / file).write_text(tomlkit.dumps(document))
    (folder / "practice" / "faq.md").write_text(_FAQ)
    (folder / "scenarios" / "question_hours.toml").unlink(missing_ok=True)
