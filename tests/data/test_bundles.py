"""Archives, NumPy's files, CBOR and micro:bit's JSON give what the same data gives as CSV."""

import io
import json
import random
import zipfile
from contextlib import suppress

import cbor2
import numpy as np
import pandas as pd
import pytest

from hamboost.data.load.for_training import load_for_training
from hamboost.data.paths.parts import to_train
from hamboost.errors import InputError

TAKES = [np.random.default_rng(at).integers(-99, 99, (20 + at, 3)) / 4 for at in range(8)]
LABELS = ["run"] * 4 + ["walk"] * 4


def csv(take):
    return pd.DataFrame(take, columns=list("xyz")).to_csv(index=False).encode()


def npy(array):
    content = io.BytesIO()
    np.save(content, array)
    return content.getvalue()


def npz(**arrays):
    content = io.BytesIO()
    np.savez_compressed(content, **arrays)
    return content.getvalue()


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def impulse(take):
    return {
        "payload": {
            "interval_ms": 10,
            "sensors": [{"name": n} for n in "xyz"],
            "values": take.tolist(),
        }
    }


def each_take(pattern, form):
    return {
        pattern.format(label, at): form(take)
        for at, (label, take) in enumerate(zip(LABELS, TAKES, strict=True))
    }


PADDED = np.array(
    [np.pad(take, ((0, 30 - len(take)), (0, 0)), constant_values=np.nan) for take in TAKES]
)
MICROBIT = json.dumps(
    [
        {
            "name": name,
            "recordings": [
                {"data": dict(zip("xyz", take.T.tolist(), strict=True))} for take in own
            ],
        }
        for name, own in (("run", TAKES[:4]), ("walk", TAKES[4:]))
    ]
).encode()
LISTING = json.dumps(
    {
        "files": [
            {"path": f"training/{at}.cbor", "label": {"type": "label", "label": name}}
            for at, name in enumerate(LABELS)
        ]
    }
)
FORMS = {
    "a zip of folders": {
        "data.zip": zipped(each_take("{}/{}.csv", csv) | {"__MACOSX/run/._0.csv": "\0"})
    },
    "a zip of one folder": {
        "data.zip": zipped(each_take("takes/{}/{}.csv", csv) | {"takes/README.md": "hi"})
    },
    "a zip from Windows": {"data.zip": zipped(each_take("{}\\{}.csv", csv))},
    "a zip that climbs out": {"data.zip": zipped(each_take("../../{}/{}.csv", csv))},
    "a zip for each class": {
        f"{name}.zip": zipped({f"{at}.csv": csv(TAKES[at]) for at in own})
        for name, own in (("run", range(4)), ("walk", range(4, 8)))
    },
    "a backup beside the files": each_take("{}/{}.csv", csv)
    | {"old.zip": zipped(each_take("{}/{}.csv", csv))},
    "an export with its listing": {
        "export.zip": zipped(
            each_take("training/{1}.cbor", lambda take: cbor2.dumps(impulse(take)))
            | {"info.labels": LISTING}
        )
    },
    "cbor": each_take("{}.{}.cbor", lambda take: cbor2.dumps(impulse(take)) + b"\xff"),
    "npy": each_take("2024-11-17T20220{1}_{0}.npy", lambda take: npy(take.astype(">f4"))),
    "npy for each class": {"run.npy": npy(PADDED[:4]), "walk.npy": npy(PADDED[4:])},
    "npz": {"data.npz": npz(X=PADDED, y=np.array(LABELS, bytes), rate=50)},
    "npz by class": {"data.npz": npz(run=PADDED[:4], walk=PADDED[4:])},
    "npz of axes": each_take(
        "{}/{}.npz", lambda take: npz(**dict(zip("xyz", take.T, strict=True)))
    ),
    "micro:bit": {"wand.json": MICROBIT},
    "micro:bit in a zip": {"wand.zip": zipped({"wand.json": MICROBIT})},
}


def save(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return [folder / name for name in files]


@pytest.mark.parametrize("form", FORMS)
def test_the_same_takes(form, tmp_path):
    files = save(tmp_path / "a" / "b", FORMS[form])
    for given in [tmp_path / "a" / "b"], *[files] * (len(files) < 3):
        read = load_for_training(to_train(given, [], hold_out=True).train, label=[])
        assert read.y.tolist() == LABELS
        assert all(np.array_equal(*pair) for pair in zip(read.X, TAKES, strict=True))
        assert set(read.files) <= set(files)
    assert {path for path in tmp_path.rglob("*") if path.is_file()} == set(files)


def test_an_npz_with_test_rows_and_subjects(hamboost, tmp_path):
    X, y = np.random.default_rng(0).normal(size=(60, 12, 2)), np.arange(60) % 2
    save(
        tmp_path,
        {
            "takes.npz": npz(
                X_train=X[:40],
                y_train=y[:40],
                g_train=np.arange(40) // 8,
                X_test=X[40:],
                y_test=y[40:],
            )
        },
    )
    printed = hamboost("train takes.npz --trees 5")
    assert "40 recordings held out by group" in printed and "on 20 recordings of" in printed
    save(
        tmp_path,
        {
            "table.npz": npz(
                train_data=X[:40, 0], train_labels=y[:40], test_data=X[40:, 0], test_labels=y[40:]
            )
        },
    )
    assert "on 20 rows of" in hamboost("train table.npz --label label --trees 5")
    assert "also an input" in hamboost("train table.npz --label label -o table.npz", status=2)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("data.mat", bytes(range(256)) * 4, r"format \(.mat\) is unknown: hamboost reads CSV"),
        ("data.npy", npy(np.array([{}, {}])), "Object arrays"),
        ("data.npy", npy(np.zeros((2, 2, 2, 2))), "is no table"),
        ("data.npz", npz(a=np.zeros((4, 2)), b=np.zeros(3)), "its arrays are 'a', 'b'"),
        ("data.zip", zipped({"photo.png": "x"}), "no data files"),
        ("data.zip", b"PK no", "cannot be read as a zip"),
    ],
    ids=range(6),
)
def test_what_is_not_read_is_named(name, content, message, tmp_path):
    with pytest.raises(InputError, match=message):
        load_for_training(save(tmp_path, {name: content}), label=["last"])


def test_an_archive_that_is_too_large_is_refused_unread(tmp_path, monkeypatch):
    files = save(tmp_path, {"data.zip": zipped({f"{at}.csv": "0" * 100_000 for at in range(9)})})
    monkeypatch.setattr(zipfile.ZipFile, "open", None)
    monkeypatch.setattr("hamboost.data.sources.PACKING_CHECKED_FROM", 1_000)
    with pytest.raises(InputError, match="times its size"):
        load_for_training(files, label=[])
    monkeypatch.setattr("hamboost.data.formats.bundles.MAX_MEMBERS", 8)
    with pytest.raises(InputError, match="too many files"):
        load_for_training(files, label=[])


@pytest.mark.parametrize("form", FORMS)
def test_a_damaged_file_is_read_or_refused(form, tmp_path, fuzz_rounds):
    rng, files = random.Random(0), save(tmp_path, FORMS[form])
    original = files[0].read_bytes()
    for _ in range(fuzz_rounds):
        content, at = bytearray(original), rng.randrange(rng.choice([130, len(original)]))
        content[at : at + rng.choice([0, 1, 1, 4, 9999])] = rng.randbytes(rng.randrange(3))
        files[0].write_bytes(content)
        with suppress(InputError):
            read = load_for_training(
                to_train([tmp_path], [], hold_out=True).train, label=[], window="whole"
            )
            assert len(read.X) == len(read.y) > 0 and all(
                np.isfinite(take).all() for take in read.X
            )
