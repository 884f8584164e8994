import re
from pathlib import Path

import pytest

from clinicline.daemon.settings.content.pages import Passage, load_pages, read_pages
from clinicline.daemon.settings.schema import Settings
from clinicline.daemon.settings.versions.content import GatedContent
from clinicline.tools.admin.config_folder import write_config_folder

PASTED = Path(__file__).parents[4] / "tools/bench/cases/faq_development"

PAGE = """<!-- Ask Pat before changing this. -->
Parking
-------
It is **free** in [the lot](https://example.org).

- Where do I park?

**Fees:**
| Visit | $90 |
"""


def test_markup_comments_and_sample_questions_are_not_read_aloud(tmp_path):
    (tmp_path / "practice").mkdir()
    (tmp_path / "practice" / "Info.MD").write_text(PAGE, newline="\r\n", encoding="utf-8-sig")
    parking, fees = load_pages(tmp_path)
    assert parking == Passage("Info.MD", "Parking", "It is free in the lot.", ("Where do I park?",))
    assert (fees.heading, fees.text) == ("Fees", "Visit: $90.")


@pytest.fixture
def read(tmp_path):
    def passages(text, name="faq.txt"):
        (tmp_path / "practice").mkdir(exist_ok=True)
        (tmp_path / "practice" / name).write_text(text)
        return [(passage.heading, passage.text) for passage in load_pages(tmp_path)]

    return passages


@pytest.mark.parametrize(
    "layout",
    [
        "{q}\n{a}\n",
        "{q}\n\n{a}\n\n",
        "{q} +\n{a}\n",
        "\u25b8 {q}\n{a}\n",
        "{q} {a}\n\n",
        "Q: {q}\nA: {a}\n",
        "Q:\t{q}\nA:\t{a}\n",
        "Q. {q}\nA. {a}\n",
        "Q1) {q}\nA1) {a}\n",
        "Q: {q} A: {a}\n",
        "Q: {q} {a}\n",
        "Question:\n{q}\nAnswer:\n{a}\n",
        "**Q:** {q}\n**A:** {a}\n",
        "**Q: {q}**\n\n**A**: {a}\n",
        "**{q}**\n{a}\n",
        "**{q}** {a}\n\n",
        "*{q}*\n{a}\n",
        "1. {q}\n   {a}\n",
        "1. **{q}**\n   - {a}\n",
        "- {q}\n  {a}\n",
        "### 2. {q} [#](#anchor)\n{a}\n",
        "### {q} {{#anchor}}\n{a}\n\n---\n",
        "[{q}](#collapse)\n\n{a}\n",
        "<details><summary>{q}</summary><p>{a}</p></details>\n",
        "{q}\t{a}\n",
        "| {q} | {a} |\n",
    ],
)
def test_a_faq_is_read_however_its_questions_are_marked(read, layout):
    pairs = [("Where do I park?", "Use the garage."), ("Can I pay by card?", "Yes, at the desk.")]
    assert read("".join(layout.format(q=q, a=a) for q, a in pairs)) == pairs


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("It is free. Click here for a map.", "It is free."),
        ("It is free. [Learn more](/parking)", "It is free."),
        ("It is free. Learn more about parking \u00bb", "It is free."),
        ("It is free. Read more \u2192", "It is free."),
        ("It is free. See [this page](/map) for a map.", "It is free."),
        ("It is free. A map can be found here.", "It is free."),
        ("It is free. Visit https://example.org/map for more.", "It is free."),
        ("It is free. ![A map](map.png)", "It is free."),
        ("Ask at the desk, or click here.", "Ask at the desk."),
        ("Pay online at www.example.org/pay, or by mail.", "Pay online, or by mail."),
        ("It&rsquo;s&nbsp;free &amp; close. \U0001f697", "It's free & close."),
        ("We draw blood here.", "We draw blood here."),
        (
            "It is free for < 2 hours, and > 2 costs $3.",
            "It is free for < 2 hours, and > 2 costs $3.",
        ),
        ("It is free.\nBack to top\nOur office, 12 Elm Street.", "It is free."),
        ("It is free.\nHome | About | Contact", "It is free."),
        ("It is free.\nAbout\nCareers\n12 Elm Street", "It is free."),
        ("It is free.\nEnter from the back lane", "It is free. Enter from the back lane."),
        ("It is free. Need a map?", "It is free. Need a map?"),
        (
            "Use one of these:\n- Elm Street\n- Oak Street",
            "Use one of these: Elm Street, Oak Street.",
        ),
        ("Lot\tPrice\nElm\t$2\nOak\tFree", "Elm: $2. Oak: Free."),
        ("Elm\t$2\nOak\t$3", "Elm: $2. Oak: $3."),
        ("Lot | Price\n--- | ---\nElm | $2", "Elm: $2."),
        ("| Lot | Day | Night |\n|-|-|-|\n| Elm | $2 | $1 |", "Elm: Day $2, Night $1."),
    ],
)
def test_only_what_a_listener_can_use_is_kept(read, written, spoken):
    assert read(f"Where do I park?\n{written}\n") == [("Where do I park?", spoken)]


@pytest.mark.parametrize("clinic", ["cedar", "lakeside", "northgate", "harbor"])
def test_nothing_of_the_website_around_a_pasted_faq_is_kept(clinic):
    passages = read_pages(PASTED / clinic)
    spoken = " ".join(passage.text for passage in passages).lower()
    unspoken = r"cookie|click|learn more|read more|to top|http|www|&\w+;|[|*#+\t]|copyright|careers"
    assert len(passages) > 15
    assert not re.search(rf"{unspoken}|self-pay price|turnaround|cash price", spoken)


def test_a_list_ends_at_the_next_topic(read):
    page = "Which plans?\nAetna\nCigna\n\nParking\nIs it free?\nYes.\n"
    assert read(page) == [("Which plans?", "Aetna, Cigna."), ("Is it free?", "Yes.")]


def test_a_page_with_no_heading_is_named_after_its_file(read):
    assert read("It is free.", "parking.txt") == [("parking", "It is free.")]


def test_the_gate_holds_exactly_the_files_that_are_read(tmp_path):
    write_config_folder(tmp_path, demo=False)
    for name in ("a.md", "b.TXT", "._a.md", "c.pdf"):
        (tmp_path / "practice" / name).write_text("It is free.")
    held = GatedContent.of_candidate(tmp_path, Settings()).files
    assert [name for name in held if "practice/" in name] == ["practice/a.md", "practice/b.TXT"]
    assert [passage.file for passage in load_pages(tmp_path)] == ["a.md", "b.TXT"]
