"""Renders the Jinja templates, with their filters. Every value is HTML-escaped."""

import operator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote

from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, pass_context
from jinja2.runtime import Context

from clinicline.daemon.console.access import Visitor
from clinicline.daemon.console.views import PAGE, field_text
from clinicline.daemon.store.queries import Row

_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)


@pass_context
def _when(context: Context, moment: str) -> str:
    """By the clinic's clock, with the day unless it is today."""
    clinic = context["settings"].clinic
    local = clinic.local_time(datetime.fromisoformat(moment))
    today = clinic.local_time().date()
    year = f" {local.year}" if local.year != today.year else ""
    day = "" if local.date() == today else f"{local:%a %b} {local.day}{year}, "
    return f"{day}{local:%-I:%M %p}"


@pass_context
def _day(context: Context, moment: str) -> str:
    clinic = context["settings"].clinic
    local = clinic.local_time(datetime.fromisoformat(moment))
    return f"{local:%b %-d}" if local.year == clinic.local_time().year else f"{local:%b %-d, %Y}"


def _ago(moment: str) -> str:
    minutes = int((datetime.now(UTC) - datetime.fromisoformat(moment)).total_seconds() // 60)
    if minutes < 60:
        return f"{minutes} min ago" if minutes > 0 else "just now"
    return f"{minutes // 60} h ago" if minutes < 48 * 60 else f"{minutes // 1440} days ago"


def _phone(number: str) -> str:
    digits = number.removeprefix("+").removeprefix("1")
    is_plain = len(digits) == 10 and digits.isdigit()
    return f"{digits[:3]}-{digits[3:6]}-{digits[6:]}" if is_plain else number


_TEMPLATES.filters |= {
    "when": _when,
    "day": _day,
    "ago": _ago,
    "field": field_text,
    "merged": operator.or_,
    "patient_page": lambda key: f"/patients/{quote(key, safe='')}",
    "phone": _phone,
    "speaker": lambda speaker: "Assistant" if speaker == "agent" else speaker.capitalize(),
    "words": lambda name: str(name).replace("_", " "),
    "clock": lambda seconds: f"{int(seconds // 60)}:{int(seconds % 60):02}",
}


for _name in _TEMPLATES.list_templates():
    _TEMPLATES.get_template(_name)  # so that the first nurse does not wait for it to compile


def render(name: str, visitor: Visitor | None, status: int = 200, **values: Any) -> HTMLResponse:
    if visitor:
        counts = visitor.store.queue.counts(clinical=visitor.user.is_clinical)
        values |= {"user": visitor.user, "csrf": visitor.csrf, "counts": counts}
        values |= {"settings": visitor.site.settings}
    return HTMLResponse(_TEMPLATES.get_template(name).render(values), status)


def render_page(
    name: str, visitor: Visitor, rows: list[Row], skip: int, **values: Any
) -> HTMLResponse:
    """Renders one page of a list. `rows` has one row more than a page, if another page follows."""
    has_more = len(rows) > PAGE
    return render(
        name, visitor, rows=rows[:PAGE], skip=skip, size=PAGE, has_more=has_more, **values
    )
