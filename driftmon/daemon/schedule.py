"""The daemon's wake-ups. A run is only a wake-up: which windows are due follows from stored state."""

from collections.abc import Callable
from datetime import UTC, datetime

from apscheduler import events
from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.interval import IntervalTrigger

_PROBLEMS = {
    events.EVENT_JOB_MISSED: "missed",
    events.EVENT_JOB_MAX_INSTANCES: "overrun",
    events.EVENT_JOB_ERROR: "error",
}
_THREADS = 32  # Made only as needed; enough that slow monitors do not hold up the others.


class Schedule:
    def __init__(self) -> None:
        self.problems = dict.fromkeys(_PROBLEMS.values(), 0)
        self._scheduler = BackgroundScheduler(
            timezone=UTC,
            executors={"default": ThreadPoolExecutor(_THREADS)},
            job_defaults={"misfire_grace_time": None},
        )
        self._scheduler.add_listener(self._count_problem, sum(_PROBLEMS))
        self._scheduler.start()

    def _count_problem(self, event: events.JobEvent) -> None:
        self.problems[_PROBLEMS[event.code]] += 1

    def repeat(self, name: str, job: Callable[[], None], seconds: float) -> None:
        """Run a job now and then at intervals, in place of any other of that name."""
        trigger = IntervalTrigger(seconds=seconds, timezone=UTC)
        self._scheduler.add_job(job, trigger, id=name, replace_existing=True, next_run_time=datetime.now(UTC))

    def cancel(self, name: str) -> None:
        self._scheduler.remove_job(name)

    def stop(self) -> None:
        self._scheduler.shutdown()
