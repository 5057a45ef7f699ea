"""Signing in and out."""

import logging
from datetime import timedelta

from anyio import to_thread
from fastapi import APIRouter, HTTPException, Request, Response

from sondecast.web.context import Caller, Here, cookie_name, reply
from sondecast.web.schemas.system import Session, SignIn

log = logging.getLogger(__name__)
router = APIRouter(prefix="/api/session", tags=["Sign-in"])

_MOST_WAITING = 16
_COOKIE_SECONDS = 400 * 86_400  # the most that browsers allow; the server decides when a session ends


@router.get("", response_model=Session)
async def who_am_i(here: Here, caller: Caller) -> Response:
    """Your name and role."""
    minute = timedelta(minutes=1)
    return reply(
        Session(
            name=caller.name or None,
            role=caller.role,
            longest_shelving_minutes=here.settings.longest_shelving / minute,
            longest_maintenance_minutes=here.settings.longest_maintenance / minute,
        )
    )


@router.post("", status_code=204)
async def sign_in(here: Here, request: Request, given: SignIn) -> Response:
    """Sets the session cookie, for the page. Programs send a token instead."""
    address = request.client.host if request.client else ""
    if here.hashing.statistics().tasks_waiting >= _MOST_WAITING or not here.accounts.may_try(address, given.name):
        raise HTTPException(429, "Too many attempts. Wait a minute.", {"Retry-After": "60"})
    if not await to_thread.run_sync(here.accounts.verify, given.name, given.password, limiter=here.hashing):
        log.warning("A sign-in from %s failed.", address)
        raise HTTPException(401, "The name or the password is wrong.")
    response = Response(status_code=204)
    response.set_cookie(
        cookie_name(request),
        here.accounts.open(address, given.name),
        max_age=_COOKIE_SECONDS,
        httponly=True,
        samesite="strict",
        secure=request.scope["scheme"] == "https" or request.headers.get("origin", "").startswith("https:"),
    )
    return response


@router.delete("", status_code=204)
async def sign_out(here: Here, request: Request) -> Response:
    """Ends the session."""
    here.accounts.close(request.cookies.get(cookie_name(request), ""))
    response = Response(status_code=204)
    response.delete_cookie(cookie_name(request))
    return response
