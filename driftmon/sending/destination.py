"""A monitor in a running daemon, as senders of profiles see it."""

import logging
import os
import random
import time
from collections.abc import Callable
from http import HTTPStatus
from typing import TypeVar

from pydantic import ValidationError

from driftmon.errors import InputError
from driftmon.histograms.panes import PanedProfile
from driftmon.monitor.roster import narrowed
from driftmon.remote import DEFAULT_URL, RemoteError, call, monitor_path
from driftmon.sending.recipe import Recipe
from driftmon.web.service import PROFILE_TYPE

_REQUEST_SECONDS = 10
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 2.0
_FINAL_REFUSALS = {HTTPStatus.BAD_REQUEST, HTTPStatus.CONFLICT, HTTPStatus.REQUEST_ENTITY_TOO_LARGE}

_Result = TypeVar("_Result")


class Destination:
    """Raises RemoteError where a later try may succeed, as after a restart or with the token mended."""

    def __init__(self, monitor: str, url: str | None, token: str | None) -> None:
        self.monitor = monitor
        self._url = url or os.environ.get("DRIFTMON_URL") or DEFAULT_URL
        self._token = token

    def fetch_recipe(self) -> Recipe:
        try:
            return Recipe.model_validate_json(self._call("GET", "settings"))
        except ValidationError:
            raise RemoteError(None, f"{self._url} is no daemon that this version of driftmon knows") from None

    def post(self, counted: PanedProfile, key: str, recipe: Recipe) -> int:
        """Deliver counts, once for each key, and return how many rows were left out for having no time.

        InputError means that the daemon will never take them.
        """
        adapted = narrowed(recipe.adapt(counted))
        headers = {"Content-Type": PROFILE_TYPE, "Idempotency-Key": key}
        try:
            if adapted.rows:
                self._call("POST", "profiles", adapted.to_bytes(recipe.profile_version), headers)
        except RemoteError as error:
            if error.status not in _FINAL_REFUSALS:
                raise
            if (latest := self.fetch_recipe()) == recipe:
                raise InputError(str(error)) from None
            return self.post(counted, key, latest)
        return counted.rows - adapted.rows

    def _call(
        self, method: str, route: str, body: bytes | None = None, headers: dict[str, str] | None = None
    ) -> bytes:
        path = monitor_path(self.monitor, route)
        return call(self._url, method, path, body, headers, self._token, _REQUEST_SECONDS)


def persist(attempt: Callable[[], _Result], seconds: float, log: logging.Logger | None = None) -> _Result:
    """Try again after each RemoteError for that long, then let it through. `log` hears of the first."""
    deadline = time.monotonic() + seconds
    pause = _FIRST_PAUSE
    while True:
        try:
            return attempt()
        except RemoteError as error:
            if (left := deadline - time.monotonic()) <= 0:
                raise
            if log and pause == _FIRST_PAUSE:
                log.warning("%s; trying again for up to %.0f s", error, left)
            time.sleep(min(error.retry_after or jitter(pause), left))
            pause = min(2 * pause, _LONGEST_PAUSE)


def jitter(seconds: float) -> float:
    """Keeps senders that started together from calling together, and leaves the host's random state alone."""
    return seconds * random.SystemRandom().uniform(0.75, 1.25)
