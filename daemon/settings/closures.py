"""Days on which the clinic is closed, with the name that callers are told."""

from datetime import date
from typing import Self

from pydantic import model_validator

from clinicline.config import Section
from clinicline.daemon.lang.en.holidays import Holiday, holiday_called
from clinicline.daemon.settings.spoken import SpokenName

_LONGEST_DAYS = 366


class Closure(Section):
    """With no dates, it is a holiday that comes every year."""

    name: SpokenName
    first: date | None = None
    last: date | None = None

    @model_validator(mode="before")
    @classmethod
    def _may_be_only_a_name(cls, value: object) -> object:
        if isinstance(value, date):
            raise ValueError("a date with no name belongs in clinic.holidays. Move it")
        return {"name": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _has_days(self) -> Self:
        if not self.first and (self.last or not holiday_called(self.name)):
            raise ValueError(
                f"the days of {self.name!r} are not known. Write it like "
                f'{{ name = "{self.name}", first = 2027-08-02, last = 2027-08-06 }}'
            )
        if self.first and self.last and not 0 <= (self.last - self.first).days <= _LONGEST_DAYS:
            raise ValueError("last must be on or after first, and within a year of it")
        return self

    @property
    def holiday(self) -> Holiday | None:
        return None if self.first else holiday_called(self.name)

    def covers(self, day: date) -> bool:
        if self.first:
            return self.first <= day <= (self.last or self.first)
        holiday = self.holiday
        return holiday is not None and holiday.in_year(day.year) == day
