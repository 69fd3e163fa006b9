"""Training on takes, and finding their events in a stream that is made here by other means."""

import io

import numpy as np
import pandas as pd
import pytest

from hamboost import HamBoostClassifier, load
from hamboost.errors import InputError
from hamboost.event_metrics import count_events
from hamboost.windows.streams import Stream, Takes

REST = np.array([0.0, 1.0])


@pytest.fixture(autouse=True)
def _short_streams(monkeypatch):
    monkeypatch.setattr("hamboost.training.events.splicing.FEWEST_WINDOWS", 1_500)
    monkeypatch.setattr("hamboost.event_metrics.QUIET_LENGTHS", 200)
    monkeypatch.setattr("hamboost.windows.bank.N_FILTERS", 60)


def take(kind, random):
    time = np.linspace(0, np.pi, random.integers(26, 34))[:, None]
    shape = {
        "tap": np.sin(time) ** 4 * [2, 0],
        "wave": np.sin(4 * time) * [0.5, 1],
        "idle": 0 * time,
    }
    return REST + shape[kind] * random.uniform(0.8, 1.2) + random.normal(0, 0.03, (len(time), 2))


def takes(kinds, each=12):
    random, y = np.random.default_rng(0), np.repeat(kinds, each)
    return [take(kind, random) for kind in y], y


def stream():
    """With where each event begins and ends, and its kind."""
    random, pieces, truth = np.random.default_rng(1), [], []
    for kind in random.choice(["tap", "wave"], 30):
        pieces.append(REST + random.normal(0, 0.03, (random.integers(60, 200), 2)))
        first = sum(map(len, pieces))
        pieces.append(take(kind, random))
        truth.append((first, first + len(pieces[-1]), kind))
    return np.concatenate([*pieces, np.tile(REST, (80, 1))]), truth


def assert_each_once(events, truth):
    assert [label for *_, label in events] == [kind for *_, kind in truth]
    assert all(
        start < last and first < end
        for (start, end, _), (first, last, _) in zip(events, truth, strict=True)
    )


@pytest.mark.parametrize(
    ("kinds", "options"),
    [(["tap", "wave", "idle"], {"unknown": True}), (["tap", "wave"], {})],
    ids=["with background", "without"],
)
def test_each_event_fires_once(kinds, options):
    fitted = HamBoostClassifier(150, events=True, **options).fit(*takes(kinds))
    samples, truth = stream()
    assert_each_once(fitted.model_.find_events(samples), truth)
    assert fitted.events_.error < 0.05 and not fitted.events_.false_alarms
    assert fitted.classes_[fitted.model_.events.background] == (
        "idle" if "idle" in kinds else "background"
    )


def test_from_the_command_line(hamboost, write):
    X, y = takes(["tap", "wave", "idle"])
    samples, truth = stream()
    frames = [pd.DataFrame(each, columns=["x", "y"]) for each in (*X, samples)]
    write(
        {f"takes/{kind}/{at:02}.csv": frames[at] for at, kind in enumerate(y)}
        | {"day.csv": frames[-1]}
    )
    printed = hamboost("train takes --events --background idle --trees 100 --rate 25")
    assert "caught once" in printed and "0.0 an hour" in printed and "Delay: " in printed
    hamboost("predict model.json day.csv --events -o found.csv")
    found = pd.read_csv("found.csv")[["start", "end", "prediction"]].to_numpy().tolist()
    assert_each_once(found, truth)
    assert found == list(map(list, load("model.json").find_events(samples)))
    assert hamboost("evaluate model.json takes --json")["error"] < 0.05
    hamboost("verify model.json day.csv takes --on host --rows 200")
    quiet = hamboost("predict model.json takes/idle/24.csv --events")
    assert pd.read_csv(io.StringIO(quiet)).empty
    assert "not among" in hamboost("train takes --events --background rest", status=2)
    assert "is for --events" in hamboost("train takes --background idle", status=2)


def test_one_take_of_an_event_is_refused():
    with pytest.raises(InputError, match="several takes"):
        HamBoostClassifier(events=True).fit(*takes(["tap", "wave"], each=1))


def test_a_spliced_stream_holds_each_take_where_it_says():
    samples = [np.full((5 + at, 1), 100 * at, np.int16) for at in range(4)]
    spliced = Takes(samples, np.arange(4), 0, 10).spliced(6, np.random.default_rng(0))
    assert np.bincount(spliced.labels).tolist() == [0, 2, 2, 2]
    for (first, end), label in zip(spliced.spans, spliced.labels, strict=True):
        assert np.array_equal(spliced.samples[first:end], samples[label])


def test_reports_are_counted_against_the_takes_that_their_windows_overlap():
    spans = np.array([[20, 30], [60, 70], [100, 110], [140, 150]])
    known = Stream(np.zeros((200, 1)), spans, np.array([1, 2, 1, 2]))
    figures = count_events(
        known, np.array([5, 33, 65, 79, 80, 112]), np.array([1, 1, 2, 2, 2, 2]), 10
    )
    assert (figures.caught, figures.doubled, figures.wrong_class, figures.missed) == (1, 1, 1, 1)
    assert (figures.false_alarms, figures.delays, figures.background_samples) == (2, (3,), 120)
