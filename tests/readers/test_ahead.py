import random
import threading
import time
from functools import partial
from itertools import count, islice

import pytest

from driftmon.readers.ahead import jobs_ahead, one_ahead, run_ahead


def slowly(number, seconds, failing=None):
    time.sleep(seconds)
    if number == failing:
        raise ValueError(number)
    return number


@pytest.mark.parametrize("failing", range(12))
def test_results_come_in_order_and_a_failure_in_its_turn(failing):
    rng = random.Random(failing)
    results = run_ahead(partial(slowly, number, rng.random() / 300, failing) for number in range(14))
    assert list(islice(results, failing)) == list(range(failing))
    with pytest.raises(ValueError, match=f"^{failing}$"):
        next(results)


def test_each_job_runs_once_and_few_run_ahead():
    ran, threads = [], threading.active_count()
    results = run_ahead(partial(ran.append, number) for number in count())
    for taken in range(1, 200):
        next(results)
        assert taken <= len(ran) <= taken + jobs_ahead()
    results.close()
    assert len(set(ran)) == len(ran)
    assert threading.active_count() <= threads


def test_one_ahead_keeps_the_order_of_an_iterator():
    assert list(one_ahead(slowly(number, 0.001) for number in range(20))) == list(range(20))
