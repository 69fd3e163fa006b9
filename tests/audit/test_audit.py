"""`hamboost audit`, on data into which each fault was put."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits

from hamboost.audit.takes import flaws_of


def digits(n_rows=600):
    X, y = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(y))[:n_rows]
    return pd.DataFrame(X[order]).add_prefix("pixel").assign(digit=y[order])


def takes(n_each=12, length=60):
    """Two classes that differ in pitch, a file for each take."""
    rng, time = np.random.default_rng(0), np.arange(length)[:, None]
    return {
        f"{name}/{number:02}.csv": pd.DataFrame(
            np.sin(pitch * time + rng.uniform(0, 6, 3)) + rng.normal(0, 0.2, (length, 3)),
            columns=list("xyz"),
        ).round(3)
        for name, pitch in (("slow", 0.3), ("quick", 0.9))
        for number in range(n_each)
    }


def named(findings):
    return [each["file"].replace("\\", "/").split("/", 1)[-1] for each in findings]


def in_folder(files):
    return {f"data/{name}": frame for name, frame in files.items()}


def test_swapped_labels_come_first_with_their_lines(hamboost, write):
    table, swapped = digits(), np.arange(7, 600, 30)
    table.loc[swapped, "digit"] = (table.digit[swapped] + 3) % 10
    write({"digits.csv": table})
    first = hamboost("audit digits.csv --label digit --json")["labels"][: len(swapped)]
    assert np.isin(swapped + 2, [each["row"] for each in first]).mean() >= 0.8
    assert all(each["label"] == table.digit[each["row"] - 2] != each["predicted"] for each in first)
    printed = hamboost("audit digits.csv --label digit --most 1")
    assert f"digits.csv, row {first[0]['row']}: labelled" in printed and "more (see" in printed


def test_clean_takes_give_no_finding(hamboost, write):
    write(in_folder(takes()))
    found = hamboost("audit data --json")
    assert found["examples"] == 24 and not found["labels"] + found["takes"] + found["columns"]


@pytest.mark.parametrize("window", ["whole", "20"])
def test_each_spoiled_take_is_listed_once(hamboost, write, window):
    files = takes()
    files["slow/01.csv"], files["quick/01.csv"] = files["quick/01.csv"], files["slow/01.csv"]
    files["slow/02.csv"]["y"] = 0.25
    files["quick/03.csv"]["x"] = (files["quick/03.csv"]["x"] * 4).clip(-2, 2)
    files["quick/11.csv"] = files["quick/04.csv"]
    write(in_folder(files))
    found = hamboost(f"audit data --window {window} --json")
    assert set(named(found["labels"][:2])) == {"slow/01.csv", "quick/01.csv"}
    flaws = [(each["kind"], each["axes"]) for each in found["takes"]]
    assert dict(zip(named(found["takes"]), flaws, strict=True)) == {
        "slow/02.csv": ("flat", ["y"]),
        "quick/03.csv": ("clipped", ["x"]),
        "quick/11.csv": ("repeated", []),
    }
    assert "04.csv, recording 1" in hamboost(f"audit data --window {window}")


def test_an_axis_that_rests_or_switches_is_neither_flat_nor_clipped():
    rng = np.random.default_rng(0)
    data = rng.normal(size=(20, 50, 3))
    data[:10, :, 0], data[:, :, 1], data[:, :, 2] = 1, data[:, :, 1] > 0, data[:, :, 2].clip(0)
    assert not list(flaws_of(list(data), np.arange(20) // 10))


def test_one_take_in_a_narrow_range_is_clipped_and_chance_extremes_are_not():
    data = np.random.default_rng(0).normal(size=(9, 100, 1))
    data[2], data[5, :3, 0] = data[2].clip(-0.7, 0.7), [-9, -9, 9]
    assert [each[:2] for each in flaws_of(list(data), np.zeros(9, int))] == [(2, "clipped")]


def test_short_lone_takes_and_a_lone_row_are_not_blamed(hamboost, write):
    write(in_folder(takes(n_each=1, length=110)))
    found = hamboost("audit data --window 32 --json")
    assert found["error"] < 0.2 and not found["labels"]
    write({"digits.csv": digits(100).assign(digit=lambda t: t.digit.mask(t.index == 5, 11))})
    assert 7 not in [
        each["row"] for each in hamboost("audit digits.csv --label digit --json")["labels"]
    ]


def test_a_stray_name_among_numbered_takes_changes_no_class(hamboost, write):
    files = takes(n_each=4)
    write(in_folder(files | {"slow/copy.csv": files["slow/01.csv"]}))
    assert named(hamboost("audit data --json")["takes"]) == ["slow/copy.csv"]


def test_a_temperature_that_tells_the_day_is_named(hamboost, write):
    rng, files = np.random.default_rng(1), takes()
    for name, frame in files.items():
        frame[list("xyz")] = rng.normal(size=(60, 3)).round(3)
        frame["chip"] = (30 + 9 * ("slow" in name) + rng.normal() + rng.normal(0, 0.02, 60)).round(
            2
        )
    write(in_folder(files))
    (column,) = hamboost("audit data --json")["columns"]
    assert (column["column"], column["reason"]) == ("chip", "slow")
    assert column["error"] < 0.2 < column["error_without"]


def test_a_column_that_gives_the_class_away_and_a_clashing_copy(hamboost, write):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(300, 5)), columns=list("abcde"))
    table["sick"] = np.where(table.a + rng.normal(size=300) > 0, "yes", "no")
    table["dose"] = (table.sick == "yes") * 3 + rng.normal(0, 0.7, 300)
    table.loc[299] = table.loc[4]
    table.loc[299, "sick"] = "no" if table.sick[4] == "yes" else "yes"
    write({"t.csv": table})
    printed = hamboost("audit t.csv --label sick")
    assert "'dose' gives the class away" in printed
    assert "row 301: the same as t.csv, row 6, which has another label" in printed


def test_several_labels_text_and_missing_values(hamboost, write):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(400, 2)), columns=["a", "b"])
    table = table.assign(
        hot=1 * (table.a > 0), wet=1 * (table.b > 0), kind=rng.choice(["u", "v"], 400)
    )
    table.loc[9, ["a", "hot", "b", "wet"]], table.loc[20, "kind"] = [2, 0, 2, 1], None
    write({"t.csv": table})
    first = hamboost("audit t.csv --label hot,wet --json")["labels"][0]
    assert (first["row"], first["label"], first["predicted"]) == (11, ["wet"], ["hot", "wet"])
