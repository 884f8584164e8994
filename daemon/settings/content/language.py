"""config/lang/<code>/language.toml: the word lists of one language."""

import functools

from clinicline.config import SHIPPED, Section, load_section
from clinicline.daemon.triage.schema import Text, Texts


class LanguageFile(Section):
    encoder: Text
    hours_page: Text
    not_names: Texts
    made_of_noise: Texts = ()
    generic_words: Texts = ()
    hedges: Texts
    plain_yeses: Texts
    homophones: Texts = ()


@functools.cache
def load_language(code: str) -> LanguageFile:
    return load_section(LanguageFile, SHIPPED / "lang" / code / "language.toml")
