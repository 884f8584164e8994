"""Does the jobs that only read: look-ups in the practice, passage search and LLM requests."""

import copy
import threading
from collections.abc import Callable
from functools import cached_property
from typing import Any

from sqlalchemy import Engine, select
from sqlalchemy.exc import SQLAlchemyError

from clinicline.config import SHIPPED
from clinicline.daemon.back_office.llm_client import LlmClient
from clinicline.daemon.dialogue.jobs import (
    FindOpening,
    FindPassage,
    Job,
    JobFailed,
    ListAppointments,
    LookUpPatient,
    PatientsBorn,
)
from clinicline.daemon.dialogue.llm_fallback import AskLlm
from clinicline.daemon.outbound.llm_fallback import AskOutboundLlm
from clinicline.daemon.practice.builtin import BuiltinPractice
from clinicline.daemon.practice.importer import import_sheets
from clinicline.daemon.practice.interface import Practice, PracticeError
from clinicline.daemon.practice.page_index import PageIndex
from clinicline.daemon.practice.sheets import read_sheet
from clinicline.daemon.settings.content.script import Script
from clinicline.daemon.settings.schema import Settings
from clinicline.daemon.store.engines import reading
from clinicline.daemon.store.tables import PATIENTS
from clinicline.models.cloud import CloudError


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
    def knowledge(self) -> PageIndex:
        """The office process sets its own, which outlives a reload."""
        index = PageIndex(self._settings.library)
        index.update(self._script.pages)
        return index

    @cached_property
    def llm_client(self) -> LlmClient:
        return LlmClient(self._settings.cloud)

    def on(self, engine: Engine) -> "JobRunner":
        """A copy for another database and no EHR. It shares the models that are loaded."""
        other = copy.copy(self)
        other.engine = engine
        other.practice = BuiltinPractice(engine, self._script.schedule, self._settings.clinic)
        return other

    def warm_up(self) -> None:
        if self._settings.flows.questions and self._script.pages:
            self.knowledge.answer("Where can I park?", self._settings.clinic)
        if self._settings.cloud.base_url:
            _ = self.llm_client

    def do(
        self, job: Job[Any], on_sentence: Callable[[str], None], cancelled: threading.Event
    ) -> object:
        try:
            match job:
                case PatientsBorn(day):
                    return job.result(self.practice.patients_born(day))
                case LookUpPatient(patient_id):
                    return job.result(self.practice.look_up(patient_id))
                case ListAppointments(patient_id, after):
                    return job.result(self.practice.appointments(patient_id, after))
                case FindOpening(search):
                    return job.result(self.practice.opening(search))
                case FindPassage(question):
                    return job.result(self.knowledge.answer(question, self._settings.clinic))
                case AskLlm():
                    return job.result(self.llm_client.advise(job.request, on_sentence, cancelled))
                case AskOutboundLlm():
                    return job.result(self.llm_client.advise_outbound(job.request, cancelled))
            raise TypeError(f"Nothing does the job {job.name}.")
        except PracticeError as error:
            raise JobFailed(str(error), error.reason) from None
        except CloudError as error:
            raise JobFailed(str(error)) from None
        except SQLAlchemyError as error:
            raise JobFailed(type(error).__name__) from None
