"""Does the front desk's jobs. In the daemon it runs in the office; in `chat`, beside the desk."""

import copy
import threading
from collections.abc import Callable
from functools import cached_property

from sqlalchemy import Engine, select
from sqlalchemy.exc import SQLAlchemyError

from clinicline.config import SHIPPED
from clinicline.daemon.back_office.llm_client import LlmClient
from clinicline.daemon.dialogue.llm_fallback import LlmRequest
from clinicline.daemon.dialogue.turn import Job, JobFailed
from clinicline.daemon.outbound.llm_fallback import OutboundLlmRequest
from clinicline.daemon.practice.builtin import BuiltinPractice
from clinicline.daemon.practice.importer import import_sheets
from clinicline.daemon.practice.interface import Practice, PracticeError
from clinicline.daemon.practice.retrieval import PassageSearch
from clinicline.daemon.practice.sheets import read_sheet
from clinicline.daemon.settings.content.flows import Script
from clinicline.daemon.settings.schema import Settings
from clinicline.daemon.store.engines import reading
from clinicline.daemon.store.tables import PATIENTS
from clinicline.models.cloud import CloudError
from clinicline.models.embedding import shared_embedder
from clinicline.models.reranker import Reranker


def seed_demo(engine: Engine, script: Script, settings: Settings) -> None:
    if settings.practice.demo_patients:
        with reading(engine) as connection:
            if connection.scalar(select(PATIENTS.c.id).where(PATIENTS.c.id == "demo-ruth")):
                return
        sheets = [read_sheet(path, None, "utf-8") for path in (SHIPPED / "demo").glob("*.csv")]
        import_sheets(engine, sheets, script.schedule, settings.clinic, save=True)


class JobRunner:
    def __init__(
        self, engine: Engine, script: Script, settings: Settings, *, rehearses: bool = False
    ) -> None:
        """If it `rehearses`, an EHR is read and never changed."""
        seed_demo(engine, script, settings)
        self.engine = engine
        self.practice: Practice = BuiltinPractice(engine, script.schedule, settings.clinic)
        if settings.ehr.base_url:
            # Its libraries take memory that a clinic with no EHR need not give.
            from clinicline.daemon.ehr.practice import FhirPractice

            self.practice = FhirPractice(engine, script.schedule, settings, rehearses=rehearses)
        self._script = script
        self._settings = settings

    @cached_property
    def knowledge(self) -> PassageSearch:
        library = self._settings.library
        models = shared_embedder(library.embedder()), Reranker(library.reranker())
        return PassageSearch(self._script.pages, *models)

    @cached_property
    def llm_client(self) -> LlmClient:
        return LlmClient(self._settings.cloud)

    def on(self, engine: Engine) -> "JobRunner":
        """For another database and no EHR, with the models that this one has loaded."""
        other = copy.copy(self)
        other.engine = engine
        other.practice = BuiltinPractice(engine, self._script.schedule, self._settings.clinic)
        return other

    def warm_up(self) -> None:
        if self._settings.flows.questions and self._script.pages:
            self.knowledge.search("When are you open?")
        if self._settings.cloud.base_url:
            _ = self.llm_client

    def do(
        self,
        job: Job,
        on_sentence: Callable[[str], None] = lambda _: None,
        cancelled: threading.Event | None = None,
    ) -> object:
        try:
            match job:
                case Job("passage", (str(question),)):
                    return self.knowledge.search(question) if self._script.pages else None
                case Job("advise", (LlmRequest() as question,)):
                    return self.llm_client.advise(
                        question, on_sentence, cancelled or threading.Event()
                    )
                case Job("advise", (OutboundLlmRequest() as puzzle,)):
                    return self.llm_client.solve(puzzle, cancelled or threading.Event())
            return getattr(self.practice, job.name)(*job.arguments)
        except PracticeError as error:
            raise JobFailed(str(error), error.reason) from None
        except (SQLAlchemyError, CloudError) as error:
            cause = str(error) if isinstance(error, CloudError) else type(error).__name__
            raise JobFailed(cause) from None
