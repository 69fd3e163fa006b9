"""Classes, groups and test data from the files' paths."""

import json
import re

import pytest

from hamboost.data.load.for_training import load_for_training
from hamboost.data.options import ReadOptions
from hamboost.data.paths.parts import to_train
from hamboost.errors import InputError


@pytest.fixture
def read(write):
    def read(names, pattern=None):
        files = {f"{name}.csv": f"1,2\n3,{at}\n" for at, name in enumerate(names.split())}
        examples = load_for_training(
            write(files), label=[], window="whole", options=ReadOptions(pattern=pattern)
        )
        return " ".join(sorted(set(map(str, examples.y)))), examples

    return read


@pytest.mark.parametrize(
    ("names", "classes"),
    [
        ("up_1 up_2 down_1 down_2", "down up"),
        ("up_1 up_2 down_3 down_4", "down up"),
        ("up_01 up_02 up_03 idle", "idle up"),
        ("up_20250101 up_20250107 down_20250101 down_20250203", "down up"),
        ("20250101_120000_up 20250101_120501_up 20250102_090000_down", "down up"),
        ("up_a3f9 up_77c1 down_b2e0 down_0d4e", "down up"),
        ("s01_up s01_down s02_up s02_down", "down up"),
        ("up_1_1 up_1_2 up_2_1 down_1_1 down_1_2 down_2_1", "down up"),
        ("B007_0 B007_1 B014_0 B014_1", "B007 B014"),
        ("swipe_left swipe_right circle", "circle swipe_left swipe_right"),
        (
            "swipe_left_1 swipe_left_2 swipe_right_1 swipe_right_2 tap_1 tap_2",
            "swipe_left swipe_right tap",
        ),
        ("level_1 level_2 level_3", "1 2 3"),
        ("rpm_600 rpm_1200 rpm_1800", "1200 1800 600"),
        ("load_0.5 load_1.5 load_2.5", "load_0.5 load_1.5 load_2.5"),
        ("up/anna/1 up/bob/1 down/carl/1", "down up"),
        ("up/s01/1 up/s02/1 down/s01/1", "down up"),
        ("subject1/up/1 subject1/down/1 subject2/up/1", "down up"),
        ("day_1/up day_1/down day_2/up day_2/down", "down up"),
        ("up/up_1 up/up_2 down/down_1 down/down_2", "down up"),
        ("up/take_1 up/take_2 down/take_1 down/take_2", "down up"),
        ("0/a_1 0/a_2 1/a_1", "0 1"),
        ("bus/1 car/1 train/1", "bus car train"),
        ("up/train/1 down/train/1", "down up"),
        ("w_0.5kg_1 w_0.5kg_2 w_1.0kg_1 w_1.0kg_2 w_1.5kg_1 w_1.5kg_2", "0.5kg 1.0kg 1.5kg"),
        ("01.05.2024_up 02.05.2024_up 01.05.2024_down 02.05.2024_down", "down up"),
        ("up_01.05.2024 up_02.05.2024 down_01.05.2024 down_02.05.2024", "down up"),
        (
            "s01_tap s02_tap s01_swipe_up s02_swipe_up s01_swipe_down s02_swipe_down",
            "swipe_down swipe_up tap",
        ),
        (
            "tap_a3f9 tap_77c1 swipe_up_b2e0 swipe_up_0d4e swipe_down_1a swipe_down_e7",
            "swipe_down swipe_up tap",
        ),
        ("up-2024-05-01/acc up-2024-05-02/acc down-2024-05-01/acc down-2024-05-03/acc", "down up"),
    ],
)
def test_paths_with_one_reading(read, names, classes):
    assert read(names)[0] == classes


@pytest.mark.parametrize(
    ("names", "readings"),
    [
        ("idle fan_1 fan_2", ["fan idle", "fan_1 fan_2 idle"]),
        ("up_1/a up_2/a down_1/a down_2/a", ["down up", "down_1 down_2 up_1 up_2"]),
        ("ann/A_1 ann/A_2 ann/B_1 ann/B_2 bo/A_1 bo/A_2 bo/B_1 bo/B_2", ["ann bo", "A B"]),
        (
            "ann.up.1 ann.down.1 bo.up.1 bo.down.1",
            ["ann bo", "down up", "ann_down ann_up bo_down bo_up"],
        ),
        ("ann_tap ann_go_up bo_tap bo_go_up", ["go_up tap", "ann_go_up ann_tap bo_go_up bo_tap"]),
        ("fan_50 fan_100 pump_50 pump_100", ["fan pump", "fan_100 fan_50 pump_100 pump_50"]),
        ("off_1 off_2 fan_1_1 fan_1_2 fan_2_1 fan_2_2", ["fan off", "fan_1 fan_2 off"]),
        ("ann_up ann_down bo_up bo_down", ["ann bo", "down up", "ann_down ann_up bo_down bo_up"]),
        (
            "ann_1_up ann_2_down bo_1_up bo_2_down",
            ["ann bo", "down up", "ann_down ann_up bo_down bo_up"],
        ),
        ("0_ann_1 0_bo_2 1_ann_1 1_bo_2", ["0 1", "ann bo", "0_ann 0_bo 1_ann 1_bo"]),
        ("hall/up.1 hall/down.1 yard/up.1 yard/down.1", ["hall yard", "down up"]),
        (
            "hall/up_1 hall/up_2 hall/down_1 yard/up_1 yard/down_1 yard/down_2",
            ["hall yard", "down up"],
        ),
        ("ann/up/1 ann/down/1 bo/up/1 bo/down/1", ["ann bo", "down up"]),
        ("0/ann 0/bo 1/ann 1/bo", ["0 1", "ann bo"]),
        ("fan_1 fan_2 fan_3", ["1 2 3"]),
        ("up/1 down/1 test/1", ["down test up"]),
    ],
)
def test_an_ambiguous_layout_stops_with_a_pattern_for_each_reading(read, names, readings):
    with pytest.raises(InputError) as refusal:
        read(names)
    patterns = re.findall(r"give --pattern '(.*?)'", str(refusal.value))
    assert [read(names, pattern)[0] for pattern in patterns] == readings


@pytest.mark.parametrize(
    "names",
    [
        "0000 0001 0002",
        "take_1 take_2",
        "ok_20250101 ok_20250305",
        "ok.1h3k ok.9z8y",
        " ".join(f"ok_{n}" for n in range(30)),
    ],
)
def test_takes_of_one_class(read, names):
    with pytest.raises(InputError, match="only one class"):
        read(names)


@pytest.mark.parametrize(
    ("names", "pattern", "classes", "groups"),
    [
        ("ann/up.1 ann/down.1 bo/up.1", "{group}/{label}.*.csv", "down up", [0, 0, 1]),
        ("ann/x/up ann/down bo/up", "{group}/{label}.csv", "down up", [0, 1, 2]),
        ("go_up_1 go_down_1 tap_1", "{label}_*.csv", "go_down go_up tap", [0, 1, 2]),
        ("up_ann_1 down_ann_1", "{label}_*", "down up", [0, 1]),
        ("[a]_up [a]_down [b]_other", "[a]_{label}.CSV", "down up", [0, 1]),
    ],
)
def test_patterns(read, names, pattern, classes, groups):
    found, examples = read(names, pattern)
    assert (found, examples.groups.tolist()) == (classes, groups)


@pytest.mark.parametrize(
    ("pattern", "message"),
    [("*.csv", "needs"), ("{class}", "needs"), ("{label}.txt", "fits no file")],
)
def test_bad_patterns(read, pattern, message):
    with pytest.raises(InputError, match=message):
        read("a b", pattern)


@pytest.mark.parametrize(
    ("train", "validation", "test"),
    [
        ("train/a/1 train/b/1", "valid/a/1", "test/a/1"),
        ("Training/a.1", "", "Testing/a.2"),
        ("a/train/1 b/train/1", "", "a/test/1 b/test/1"),
        ("a/1 b/1", "", "test/a/1"),
        ("train", "val", "test"),
        ("a_train b_train", "", "a_test b_test"),
        ("a/test_1 a/test_2 crash_test", "", ""),
        ("test/a/1 test/b/1", "", ""),
    ],
)
def test_what_is_set_aside(write, tmp_path, train, validation, test):
    paths = write({f"{name}.csv": "1\n" for name in f"{train} {validation} {test}".split()})
    found = [
        " ".join(
            source.path.relative_to(tmp_path).with_suffix("").as_posix()
            for source in sorted(part, key=lambda s: s.name)
        )
        for part in to_train(paths, [], hold_out=True)
    ]
    assert found == [train, validation, test]
    assert not to_train(paths, [], hold_out=False).test


def test_edge_impulses_listing_decides(write):
    def entry(path, category, **label):
        return {"path": path, "category": category, "label": label}

    spans = [
        {"startIndex": 0, "endIndex": 1, "label": "up"},
        {"startIndex": 2, "endIndex": 4, "label": "down"},
    ]
    entries = [
        entry("training/x.1.csv", "training", type="label", label="down"),
        entry("training/x.2.csv", "testing", type="label", label="up"),
        entry("training/y.3.csv", "training", type="multi-label", labels=spans),
        entry("training/y.4.csv", "training", type="unlabeled"),
    ]
    files = {each["path"]: "v\n5\n3\n8\n1\n9\n" for each in entries}
    (root,) = write(files | {"info.labels": json.dumps({"version": 1, "files": entries})})
    for paths in ([root], [root / "training"]):
        parts = to_train(paths, [], hold_out=True)
        examples = load_for_training(parts.train, label=[], window="whole")
        assert list(zip(examples.y, map(len, examples.X), strict=True)) == [
            ("down", 5),
            ("up", 2),
            ("down", 3),
        ]
        assert [source.path.name for source in parts.test] == ["x.2.csv"]


@pytest.mark.parametrize(
    "names",
    [("TrainData", "TestData"), ("har_train_set", "har_test_set"), ("datatraining", "datatest2")],
)
def test_a_test_file_is_known_by_its_twin(write, names):
    parts = to_train(write({f"{name}.csv": "1,2\n" for name in names}), [], hold_out=True)
    assert [source.stem for source in parts.train + parts.test] == list(names) and parts.test


def test_valid_beside_invalid_is_a_class(write):
    files = {f"{kind}/{who}/1.csv": "1,2\n" for kind in ("valid", "invalid") for who in "ab"}
    assert len(to_train(write(files), [], hold_out=True).train) == 4
