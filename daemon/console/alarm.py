"""The /alarm route, which lets a page keep sounding with nobody logged in.

It gives only a count, and no patient data.
"""

from fastapi import APIRouter, Request

from clinicline.daemon.console.access import site_of
from clinicline.daemon.store.queries import Row

router = APIRouter()


@router.get("/alarm")
def alarm(request: Request) -> Row:
    """It reads no login, so it keeps none alive."""
    site = site_of(request)
    sounding = site.back_office.store.queue.counts(clinical=True)["sounding"]
    return {"sounding": sounding, "trouble": site.line.trouble()}
