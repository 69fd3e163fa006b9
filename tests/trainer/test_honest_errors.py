"""The printed error is one that new data gives. Where the classes are noise, that is chance."""

import re

import numpy as np
import pandas as pd
import pytest

from hamboost import HamBoostClassifier, load
from hamboost.metrics import evaluate
from hamboost.trainer.rows import Rows
from hamboost.trainer.selection.related import copies_among, stretches_of
from hamboost.trainer.selection.validation import error_of_choosing


def noise(n_rows, seed=0, columns="abcde"):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(n_rows, len(columns))).round(3), columns=list(columns))
    return table.assign(label=random.integers(2, size=n_rows))


def logged(n_rows=3000, seed=0):
    """One column of five drifts, and the class comes in runs."""
    table = noise(n_rows, seed)
    return table.assign(
        a=np.sin(table.a.cumsum() / 300) + table.index / 50,
        label=table.label[table.index // 50].to_numpy(),
    )


def subjects(name, names=np.arange(60)):  # noqa: B008
    table, subject = noise(900), np.random.default_rng(1).integers(60, size=900)
    return table.assign(**{name: names[subject]}, label=table.label[subject].to_numpy())


def figure(printed, heading="Validation error"):
    return float(re.search(rf"{heading}.*?: ([\d.]+)%", printed)[1])


def rows_of(X, y):
    return Rows(np.array(X, np.float32), np.array(y), int(np.max(y)) + 1, np.ones(len(y)))


FLATTERING = {
    "shuffled copies": pd.concat([noise(300)] * 3).sample(frac=1, random_state=0),
    "a file twice": pd.concat([logged()] * 2),
    "a logger": logged(),
    "a shuffled logger": logged().assign(timestamp=np.arange(3000)).sample(frac=1, random_state=0),
    "classes in turn, with several rows of each in a sitting": noise(1200).assign(
        a=noise(200).a[np.arange(1200) // 12 * 2 + np.arange(1200) % 2].to_numpy()
        + noise(1200).b / 999,
        label=np.arange(1200) % 2,
    ),
    "a subject's id": subjects("subject"),
    "a subject's name": subjects("Patient ID", np.array([f"p{at}" for at in range(60)])),
    "another id": subjects("cow_id"),
}


@pytest.mark.parametrize("case", FLATTERING)
def test_related_rows_are_held_out_together(hamboost, write, case):
    write({"rows.csv": FLATTERING[case]})
    assert figure(hamboost("train rows.csv --label label")) > 36


def test_an_oversampled_class_is_not_found_by_its_copies(hamboost, write):
    table = noise(1000).assign(label=np.arange(1000) < 20)
    write({"rows.csv": pd.concat([table, *[table[:20]] * 40]).sample(frac=1, random_state=0)})
    assert (
        float(re.search(r"'True', recall ([\d.]+)%", hamboost("train rows.csv --label label"))[1])
        < 30
    )


def test_the_estimator_validates_on_new_subjects():
    table = subjects("user_id")
    assert (
        HamBoostClassifier().fit(table.drop(columns="label"), table.label).validation_.error > 0.36
    )


def test_an_id_without_its_name_stops_until_it_is_settled(hamboost, write):
    write({"rows.csv": subjects("pump")})
    assert "'pump' has one class" in hamboost("train rows.csv --label label", 2)
    assert figure(hamboost("train rows.csv --label label --group pump")) > 36
    assert figure(hamboost("train rows.csv --label label --keep pump")) < 30


def test_an_id_that_may_recur_stays_and_gets_its_own_figure(hamboost, write):
    table = subjects("shop_id")
    table["label"] ^= table.a > 0
    write({"rows.csv": table[["a", "shop_id", "label"]]})
    printed = hamboost("train rows.csv --label label")
    assert figure(printed) < 30 and figure(printed, "On a new 'shop_id'") > 36


def test_rows_that_recur_by_nature_are_no_copies():
    random = np.random.default_rng(0)
    bits = random.integers(2, size=(500, 3))
    assert copies_among(rows_of(bits, bits.sum(axis=1) % 2)) is None
    at_rest = np.where(np.arange(500)[:, None] % 5, random.normal(size=(500, 9)), 0)
    assert copies_among(rows_of(at_rest, np.arange(500) % 2)) is None


def test_a_table_that_is_merely_sorted_is_no_loggers():
    table = noise(1000).sort_values("a")
    assert stretches_of(rows_of(table[list("abcde")], (table.a > 0) * 1), 5) is None
    grid = np.indices((6, 6, 6, 6)).reshape(4, -1).T
    assert (
        stretches_of(rows_of(grid, (grid[:, 0] * grid[:, 1] > grid[:, 2] * grid[:, 3]) * 1), 5)
        is None
    )


def test_the_best_of_many_guesses_is_no_better_than_chance():
    mistakes = np.random.default_rng(0).integers(2, size=(20, 300, 1, 60)).repeat(2, axis=2)
    assert mistakes.mean(axis=3).min(axis=1).mean() < 0.35
    assert np.mean([error_of_choosing(each, np.ones(60)) for each in mistakes]) == pytest.approx(
        0.5, abs=0.02
    )


@pytest.mark.parametrize("settings", [{}, {"search": True, "n_estimators": 100}])
def test_choosing_on_noise_does_not_flatter(settings):
    tables = [noise(60, seed) for seed in range(10)]
    fits = [HamBoostClassifier(**settings).fit(t.drop(columns="label"), t.label) for t in tables]
    assert np.mean([clf.validation_.error for clf in fits]) > 0.44


def takes(folder, count, seed, shift=0):
    return {
        f"{folder}/{name}/{at}.csv": noise(60, [seed, at, ord(name)], "wxyz").drop(columns="label")
        + shift * (1 if name == "a" else -1)
        for name in "ab"
        for at in range(count)
    }


@pytest.mark.parametrize("options", ["", "--validation data/test"])
def test_a_test_folder_is_not_trained_on(hamboost, write, options):
    write(takes("data/train", 6, 0) | takes("data/test", 10, 1))
    printed = hamboost(f"train data --window 10 {options}")
    figures = hamboost("evaluate model.json data --json")
    assert "Data: 132 windows" in printed and figures["rows"] == 220 and figures["error"] > 0.36
    assert f"error: {figures['error']:.2%} on 220 windows of data/test" in printed
    assert "Data: 352 windows" in hamboost("train data --window 10 --train-on-test")


def test_copies_of_the_validation_rows_are_not_trained_on(hamboost, write):
    write({"all.csv": noise(400), "some.csv": noise(400)[:150]})
    printed = hamboost("train all.csv --label label --validation some.csv")
    assert "Data: 250 rows" in printed and figure(printed) > 30  # of only 150 rows


@pytest.mark.parametrize("options", ["", "--flash 2k"])
def test_a_folder_that_crosses_the_classes_gets_its_own_figure(hamboost, write, options):
    """Each site has an axis that parts its classes, and at other sites does the opposite."""
    for site in range(4):
        shift = 4 * np.eye(4)[site] - np.roll(np.eye(4)[site], 1) - np.roll(np.eye(4)[site], 2)
        write(takes(f"data/site_{'wxyz'[site]}", 10, site, shift))
    printed = hamboost(f"train data --pattern '{{label}}/*.csv' {options}")
    assert figure(printed) < 15 and figure(printed, "On a new folder") > 36
    assert figure(hamboost("train data --pattern '{group}/{label}/*.csv'")) > 36


def test_the_summary_shows_when_a_rare_class_is_missed(hamboost, write):
    write({"rows.csv": noise(3000).assign(label=np.where(np.arange(3000) % 200, "ok", "fault"))})
    printed = hamboost("train rows.csv --label label")
    assert figure(printed, "Always guessing the commonest class") == 0.5
    assert "Weakest class: 'fault', recall 0.0%" in printed and "no better" in printed


def test_the_interval_allows_for_windows_that_err_together(hamboost, write):
    write({"rows.csv": noise(200).eval("label = (a > 0) * 1")})
    hamboost("train rows.csv --label label --trees 5")
    model, table = load("model.json"), noise(20, seed=1)
    alone = evaluate(model, table, table.label).error_interval
    repeated = pd.concat([table] * 30)
    together = evaluate(model, repeated, repeated.label, groups=repeated.index).error_interval
    assert together == pytest.approx(alone, abs=0.01)


def test_loggers_that_take_turns_are_held_out_in_stretches():
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(1000, 4, 3)).cumsum(axis=0) + rng.normal(0, 40, (4, 3))).reshape(-1, 3)
    y = np.repeat(rng.permutation(10) % 2, 400)
    assert HamBoostClassifier().fit(X, y).validation_.error > 0.3
