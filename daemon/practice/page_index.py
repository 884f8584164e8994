"""Answers from the clinic's pages, through an index that is built before anybody asks."""

import logging
import threading
from dataclasses import replace

from clinicline.daemon.practice.retrieval import PassageMatch, PassageSearch
from clinicline.daemon.runtime.tasks import log_fault
from clinicline.daemon.settings.content.page_hours import text_to_read
from clinicline.daemon.settings.content.pages import Passage
from clinicline.daemon.settings.hours import ClinicSettings
from clinicline.models.library import Library

log = logging.getLogger(__name__)

Pages = tuple[Passage, ...]


class PageIndex:
    """Until new pages are indexed, those that have not changed are still answered from."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._wanted: Pages = ()
        self._indexed: Pages = ()
        self._search = PassageSearch((), library)
        self._building = threading.Lock()

    def _build(self) -> None:
        with self._building:
            pages = self._wanted
            if pages != self._indexed:
                self._search = PassageSearch(pages, self._library)
                self._indexed = pages

    def _build_or_log(self) -> None:
        try:
            self._build()
        except Exception as error:  # noqa: BLE001 - callers are offered staff meanwhile
            log_fault("indexing the practice pages", error)

    def update(self, pages: Pages) -> None:
        self._wanted = pages
        self._build()

    def update_in_background(self, pages: Pages, wait_s: float) -> None:
        self._wanted = pages
        builder = threading.Thread(target=self._build_or_log, daemon=True)
        builder.start()
        builder.join(wait_s)
        if builder.is_alive():
            log.info("The practice pages are being indexed. New passages are not read until then.")

    def answer(self, question: str, clinic: ClinicSettings) -> PassageMatch | None:
        found = self._search.search(question)
        if not found or found.passage not in self._wanted:
            return None
        # The next best passage would give the hours of the laboratory.
        if clinic.hours and found.asks_the_hours:
            return None
        text = text_to_read(found.passage, clinic)
        return replace(found, passage=replace(found.passage, text=text)) if text else None
