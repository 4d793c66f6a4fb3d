import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import driftmon
from driftmon import info
from tests.drift.reports import column, report, statuses

ADULT = (
    "age workclass fnlwgt education education-num marital-status occupation relationship race sex "
    "capital-gain capital-loss hours-per-week native-country income"
)
CANDIDATES = ["workclass", "education", "occupation", "race", "relationship"]


def drifted(result):
    return [name for name, status in statuses(result).items() if status not in ("ok", "skipped")]


@pytest.mark.parametrize("seed", [None, 0, 1, 2])
def test_taxi_halves_are_quiet_until_miles_become_kilometres(real_data, seed):
    trips = pd.read_csv(real_data / "nyc-taxi/yellowTaxiData.csv", parse_dates=[1, 2])
    trips = trips if seed is None else trips.sample(frac=1, random_state=seed).reset_index(drop=True)
    first, second = trips[:2_500], trips[2_500:]
    assert drifted(report(first, second)) == []
    assert drifted(report(first, second.assign(tripDistance=second.tripDistance * 1.609344))) == [
        "tripDistance"
    ]


def test_the_faulty_segment_of_the_census_ranks_first(real_data):
    people = pd.read_csv(real_data / "adult/adult.data", names=ADULT.split(), skipinitialspace=True)
    right = 0
    for seed in range(100):
        rng = np.random.default_rng(seed)
        by, measure = rng.choice(CANDIDATES), rng.choice(["age", "fnlwgt", "hours-per-week"])
        shares = people[by].value_counts(normalize=True)
        value = rng.choice(shares.index[shares.between(0.03, 0.5)])
        table = people[[*CANDIDATES, measure]].take(rng.permutation(len(people))).reset_index(drop=True)
        reference, current = table[:16_000], table[16_000:]
        faulty = current.assign(
            **{measure: current[measure] + (current[by] == value) * int(table[measure].std())}
        )
        causes = driftmon.compare(reference, faulty, {"segments": CANDIDATES}).findings.causes(measure)
        first = [(cause["by"], segment["value"]) for cause in causes[:1] for segment in cause["segments"][:1]]
        right += first == [(by, value)]
    assert right >= 95


def test_ebola_leads_the_headlines_of_august(real_data):
    lines = pd.read_csv(
        real_data / "headlines/bbchealth.txt", sep="|", names=["id", "time", "text"], quoting=3
    )
    months = pd.to_datetime(lines.time, format="%a %b %d %H:%M:%S %z %Y").dt.strftime("%Y-%m")
    spring, august = lines.text[months.between("2014-03", "2014-05")], lines.text[months == "2014-08"]
    outbreak = column(spring.tolist(), august.tolist(), kind="text")
    assert (outbreak["status"], outbreak["rising"][0]["term"]) == ("drift", "ebola")
    for seed in range(10):
        shuffled = lines.text.sample(frac=1, random_state=seed).tolist()
        assert column(shuffled[::2], shuffled[1::2], kind="text")["status"] == "ok"


def test_log_loss_on_elec2_agrees_with_scikit_learn(real_data):
    market = pd.read_csv(real_data / "elec2/elec.csv")
    features, labels = market.drop(columns="class"), market["class"]
    p = LogisticRegression().fit(features, labels).predict_proba(features)[:, 1]
    table = market.assign(p=p)
    expected = approx(log_loss(labels, p) / np.log(2), abs=1e-6)
    assert report(table, table, model={"prediction": "p", "label": "class"})["model"]["loss"] == expected
    assert info.log_loss(labels, p) == expected
