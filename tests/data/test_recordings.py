"""Recordings in the layouts of real sensor projects."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from random_models import random_model

from hamboost.columns import Column
from hamboost.data.load.for_model import load_for_model
from hamboost.data.load.for_training import load_for_training
from hamboost.errors import InputError
from hamboost.windows.recipe import Recipe

RECORDINGS = {
    (name, number): np.random.default_rng([len(name), number]).integers(-900, 900, (size, 3))
    for name in ("run", "walk")
    for number, size in enumerate((24, 31, 27))
}
CLASSES = [name for name, _ in RECORDINGS]


def text(samples, header="", separator=","):
    return header + "".join(separator.join(map(str, row)) + "\n" for row in samples.tolist())


def timed(samples):
    return np.column_stack([np.arange(len(samples)) * 16, samples])


def edge_impulse(samples):
    sensors = [{"name": name, "units": "m/s2"} for name in "xyz"]
    payload = {"interval_ms": 16, "sensors": sensors, "values": samples.tolist()}
    return json.dumps({"protected": {"ver": "v1"}, "payload": payload})


def file_each(path, content):
    return {path.format(*key): content(samples) for key, samples in RECORDINGS.items()}


def file_per_class(path, start, divider):
    parts = {name: [text(RECORDINGS[name, at]) for at in range(3)] for name in CLASSES}
    return {path.format(name): start + divider.join(part) for name, part in parts.items()}


LAYOUTS = {
    "folders": file_each("{0}/{1}.csv", text),
    "folders in a split": file_each("train/{0}/rec.{1}.csv", text),
    "folders of subjects": file_each("{0}/subject{1}/data.txt", lambda s: text(s, separator="  ")),
    "numbered files": file_each("{0}_0{1}_26Hz.csv", text),
    "dividers": file_per_class("gesture_{}.txt", "-,-,-\n", "\n-,-,-\n"),
    "blank lines": file_per_class("{}.csv", "aX,aY,aZ\n", "\n"),
    "repeated headers": file_per_class("{}.csv", "aX,aY,aZ\n", "aX,aY,aZ\n"),
    "serial monitor": file_each(
        "{0}/{1}.txt",
        lambda s: "".join(f"09:41:07.250 -> {line}\n" for line in text(s).splitlines()),
    ),
    "unnamed clock": file_each("{0}/{1}.csv", lambda s: text(timed(s))),
    "edge impulse csv": file_each("{0}.id{1}.csv", lambda s: text(timed(s), "timestamp,x,y,z\n")),
    "edge impulse json": file_each("day_{0}/{0}.id{1}.json", edge_impulse),
    "logger": file_each(
        "{0}/{1}.txt",
        lambda s: (
            "Logger v2\nRate: 62 Hz\n\nDate\tT [ms]\tA_X [mg]\tA_Y [mg]\tA_Z [mg]\t\n"
            + "".join(f"2024-05-01\t{line}\t\n" for line in text(timed(s), "", "\t").splitlines())
        ),
    ),
}


def model_of(recipe, classes=("run", "walk"), **fields):
    columns = tuple(map(Column, recipe.feature_names))
    return random_model(0, n_classes=2, columns=columns, classes=classes, recipe=recipe, **fields)


def windows_by_hand(samples, length, hop):
    return [samples[at : at + length].tolist() for at in range(0, len(samples) - length + 1, hop)]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(write, layout):
    paths = write(LAYOUTS[layout])
    whole = load_for_training(paths, label=[])
    assert [x.tolist() for x in whole.X] == [samples.tolist() for samples in RECORDINGS.values()]
    assert (whole.y.tolist(), whole.recipe.length, len(whole.recipe.axes)) == (CLASSES, None, 3)

    cut = load_for_training(paths, label=[], window=10)
    expected = [windows_by_hand(samples, 10, 5) for samples in RECORDINGS.values()]
    assert cut.X.tolist() == [window for windows in expected for window in windows]
    assert cut.groups.tolist() == [at for at, windows in enumerate(expected) for _ in windows]

    again = load_for_model(model_of(cut.recipe), paths, labelled=True)
    assert (again.X.tolist(), again.y.tolist()) == (cut.X.tolist(), cut.y.tolist())
    alone = load_for_model(model_of(cut.recipe), [cut.files[-1]], labelled=True)
    assert set(alone.y) == {"walk"}


def test_unrelated_files_are_named(write, notes):
    unrelated = {
        "LICENSE.txt": "Some terms, and conditions.",
        "notes.txt": "Recorded on the wrist.\nThe second day was wet, so we stayed in.\nNo more\n",
        "run/photo.png": "not a table",
        "meta/subjects.csv": "id,age\n1,30\n2,40\n",
        "settings.json": '{"rate": 26}',
        "walk/empty.csv": "",
        "loose.csv": "1,2,3\n4,5,6\n",
    }
    examples = load_for_training(write(LAYOUTS["folders"] | unrelated), label=[])
    assert examples.y.tolist() == CLASSES
    assert [name for name in unrelated if str(Path(name)) not in notes()] == []
    assert "Recordings per class: run 3, walk 3." in notes()


def test_a_damaged_recording_is_not_passed_over(write):
    damaged = {"run/9.csv": "1,2,3\n4,5,6\n7,ovf,9\n1,2,3\n4,5,6\n7,8,9\n"}
    with pytest.raises(InputError, match=r"9.csv, row 3, column 'x1': 'ovf'"):
        load_for_training(write(LAYOUTS["folders"] | damaged), label=[])


def test_folders_named_one_by_one(write):
    (root,) = write(LAYOUTS["folders"])
    assert load_for_training([root / "run", root / "walk"], label=[]).y.tolist() == CLASSES
    assert load_for_training(sorted(root.glob("*/*")), label=[]).y.tolist() == CLASSES


@pytest.mark.parametrize(
    ("names", "classes"),
    [
        ("digit_0_1 digit_0_2 digit_1_1 digit_1_2", [0, 0, 1, 1]),
        ("up1 up2 down1 down2", ["up", "up", "down", "down"]),
        ("tilt_-5 tilt_-10", [-5, -10]),
        ("old/punch new/flex", ["punch", "flex"]),
        ("punch/data flex/data", ["punch", "flex"]),
    ],
)
def test_classes_in_names(write, names, classes):
    files = {f"{name}.csv": "1,2\n3,4\n" for name in names.split()}
    (root,) = write(files)
    examples = load_for_training([root / name for name in files], label=[], window="whole")
    assert examples.y.tolist() == classes


def test_remarks_in_one_recording(write):
    files = {"a.csv": "x,y\n1,2\n3,4\n", "b.csv": "x,remark,y\n5,ok,6\n7,,8\n"}
    examples = load_for_training(write(files), label=[], window=2)
    assert examples.X.tolist() == [[[1, 2], [3, 4]], [[5, 6], [7, 8]]]


def test_a_table_for_each_class(write):
    files = {f"class_{at}.csv": text(RECORDINGS["run", at], "a,b,c\n") for at in range(2)}
    examples = load_for_training(write(files), label=[])
    assert (examples.recipe, examples.X.shape) == (None, (55, 3))
    assert examples.y.tolist() == [0] * 24 + [1] * 31


def test_rows_can_be_asked_for(write):
    assert len(load_for_training(write(LAYOUTS["folders"]), label=[], window="rows")) == 164


def test_a_forgotten_label_is_not_taken_from_the_path(write):
    files = dict.fromkeys(["a.csv", "b.csv"], "x,label\n1,p\n2,q\n3,p\n")
    with pytest.raises(InputError, match="'label' seems to hold the class"):
        load_for_training(write(files), label=[])


def test_a_whole_window_in_each_row(write):
    rows = np.random.default_rng(0).integers(-99, 99, (10, 48))
    paths = write({"off.txt": text(rows[:5], separator=" "), "on.txt": text(rows[5:], "", " ")})
    assert load_for_training(paths, label=[]).X.to_numpy().tolist() == rows.tolist()
    examples = load_for_training(paths, label=[], window=16)
    assert examples.X.tolist() == rows.reshape(10, 16, 3).tolist()
    again = load_for_model(model_of(examples.recipe, ("off", "on")), paths, labelled=True)
    assert (again.X.tolist(), again.y.tolist()) == (examples.X.tolist(), ["off"] * 5 + ["on"] * 5)


def test_samples_in_one_table(write):
    frame = pd.concat(
        pd.DataFrame(samples, columns=list("xyz")).assign(take=number, w=number + 1, label=name)
        for (name, number), samples in RECORDINGS.items()
    )
    paths = write({"all.csv": frame.to_csv(index=False)})
    options = {"label": ["label"], "group": "take", "weight": "w"}
    examples = load_for_training(paths, window=10, hop=7, **options)
    expected = [w for samples in RECORDINGS.values() for w in windows_by_hand(samples, 10, 7)]
    assert examples.X.tolist() == expected
    assert examples.weights.tolist() == (examples.groups + 1).tolist()
    assert load_for_training(paths, window="whole", **options).y.tolist() == CLASSES
    model = model_of(examples.recipe, label="label")
    assert load_for_model(model, paths, labelled=False, group="take").X.tolist() == expected


def test_duplicate_recordings_share_a_group(write):
    files = LAYOUTS["folders"] | {"run/3.csv": LAYOUTS["folders"]["run/0.csv"]}
    assert load_for_training(write(files), label=[]).groups.tolist() == [0, 1, 2, 0, 3, 4, 5]


@pytest.mark.parametrize(("length", "hop"), [(10, 5), (16, 1), (7, 9), (40, 20)])
def test_a_lone_recording_is_split_with_gaps_in_time(write, length, hop):
    clock = np.arange(203)
    files = {
        f"{name}.csv": text(clock[:, None] * sign, "v\n") for name, sign in [("a", 1), ("b", -1)]
    }
    examples = load_for_training(write(files), label=[], window=length, hop=hop)
    for name in "ab":
        groups = np.unique(examples.groups[examples.y == name])
        samples = [set(examples.X[examples.groups == group].ravel()) for group in groups]
        assert len(groups) >= 2
        assert sum(map(len, samples)) == len(set().union(*samples))


def test_no_window_holds_a_missing_sample(write, notes):
    lines = LAYOUTS["folders"]["run/0.csv"].splitlines(keepends=True)
    paths = write(LAYOUTS["folders"] | {"run/0.csv": "".join([*lines[:3], "1,,3\n", *lines[4:]])})
    examples = load_for_training(paths, label=[], window=10)
    assert examples.origins["start"].tolist()[:3] == [5, 10, 0]
    assert "0.csv, row 4" in notes()
    assert len(load_for_training(paths, label=[]).X[0]) == 23


def test_a_stray_blank_line_divides_nothing(write):
    spaced = {"run/0.csv": LAYOUTS["folders"]["run/0.csv"].replace("\n", "\n\n")}
    assert len(load_for_training(write(LAYOUTS["folders"] | spaced), label=[])) == 6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"window": 32}, "the longest has 31"),
        ({"window": 0}, "length"),
        ({"window": 4, "hop": 0}, "hop"),
    ],
)
def test_impossible_windows(write, options, message):
    with pytest.raises(InputError, match=message):
        load_for_training(write(LAYOUTS["folders"]), label=[], **options)


def test_unnamed_axes_are_never_shifted_by_a_clock(write):
    model = model_of(Recipe(("x0", "x1", "x2"), None, None))
    samples = RECORDINGS["run", 0]
    (root,) = write(
        {"named.csv": text(timed(samples), "time,a,b,c\n"), "bare.csv": text(timed(samples))}
    )
    assert (
        load_for_model(model, [root / "named.csv"], labelled=False).X[0].tolist()
        == samples.tolist()
    )
    with pytest.raises(InputError, match="'x0' seems to be a timestamp"):
        load_for_model(model, [root / "bare.csv"], labelled=False)


@pytest.mark.parametrize(
    ("more", "options", "message"),
    [
        ({"sit/1.csv": "1,2,3\n" * 9}, {"window": 10}, "class 'sit' has no example"),
        ({"sit/1.csv": "1,2,3,4\n" * 20}, {}, "only one has 'x3'"),
        pytest.param(
            {"old/1.csv": "1,2,3\n", "Old/1.csv": "1,2,3\n"},
            {},
            "'Old' and 'old' seem to be one",
            marks=pytest.mark.skipif(sys.platform != "linux", reason="the two are one folder"),
        ),
    ],
)
def test_no_class_is_lost_or_doubled_unseen(write, more, options, message):
    with pytest.raises(InputError, match=message):
        load_for_training(write(LAYOUTS["folders"] | more), label=[], **options)
