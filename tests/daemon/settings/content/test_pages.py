from clinicline.daemon.settings.content.pages import Passage, load_pages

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
    assert (fees.heading, fees.text.replace(" .", ".")) == ("Fees", "Visit, $90.")
