"""Opening hours that a page states. They go out of date, so callers hear the settings instead."""

from clinicline.daemon.lang.en.hours_wording import is_hours_heading, states_hours
from clinicline.daemon.settings.content.page_markup import split_sentences
from clinicline.daemon.settings.content.pages import Passage
from clinicline.daemon.settings.hours import ClinicSettings


def text_to_read(passage: Passage, clinic: ClinicSettings) -> str:
    """Empty if the passage has nothing else to say."""
    if not clinic.hours:
        return passage.text
    if is_hours_heading(passage.heading, passage.topic):
        return ""
    return " ".join(
        sentence
        for sentence in split_sentences(passage.text)
        if not states_hours(sentence, passage.heading, passage.topic, clinic.name)
    )
