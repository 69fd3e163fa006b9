"""The user's own files are safe, and ordinary mishaps give no traceback."""

import datetime
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars
import pytest
from c_models import window_model
from random_models import random_model

from hamboost import HamBoostClassifier, export_c
from hamboost._support import files
from hamboost.chips import toolchain
from hamboost.errors import InputError

TABLE = pd.DataFrame({"a": np.arange(300) * 7 % 1000, "label": np.arange(300) * 7 % 1000 > 600})


@pytest.mark.parametrize(
    ("command", "file"),
    [
        ("export model.json --format cmake -o .", "CMakeLists.txt"),
        ("export model.json --format arduino -o .", "library.properties"),
        ("export model.json --name main -o .", "main.c"),
        ("export model.json --format onnx -o .", "model.onnx"),
        ("train rows.csv --label label -o main.json --export c", "main.h"),
        ("train rows.csv --label label -o main.json --export onnx", "main.onnx"),
    ],
)
def test_only_our_own_files_are_replaced(hamboost, write, command, file):
    write({"rows.csv": TABLE, file: "mine"})
    random_model(0).save("model.json")
    before = sorted(Path().iterdir())
    assert "hamboost did not write it" in hamboost(command, 2)
    assert Path(file).read_text() == "mine" and sorted(Path().iterdir()) == before
    Path(file).unlink()
    hamboost(command)
    hamboost(command)


def test_an_edited_sketch_is_kept(hamboost):
    command, sketch = (
        "export model.json --format arduino -o .",
        Path("examples/Predict/Predict.ino"),
    )
    for seed, n_columns in enumerate([5, 7]):
        random_model(seed, n_columns=n_columns).save("model.json")
        assert "Kept" not in hamboost(command) and f"{n_columns} cells" in sketch.read_text()
    sketch.write_text(edited := sketch.read_text().replace("115200", "9600"))
    assert "Kept" in hamboost(command) and sketch.read_text() == edited


@pytest.mark.parametrize("name", ["features", "string", "binary", "Math", "time", "Wire"])
def test_no_name_hides_a_system_header(hamboost, write, name):
    write({"rows.csv": TABLE})
    hamboost(f"train rows.csv --label label --trees 1 -o {name}.json --export c")
    assert Path(f"model_{name}.h").exists()
    assert "would hide a header" in hamboost(f"export {name}.json -o . --name {name}", 2)


def test_an_input_type_must_reach_the_thresholds(hamboost, write):
    write({"rows.csv": TABLE})
    hamboost("train rows.csv --label label")
    assert "'a' holds values from 0 to 99" in hamboost("export model.json -o . --input uint8", 2)
    hamboost("verify model.json --on host --input uint16")
    text = Path("model.json").read_text()
    Path("model.json").write_text(
        text[: text.index(',"range"')] + text[text.index("]}]", text.index(',"range"')) + 1 :]
    )
    assert "uint8 input cannot carry" in hamboost("export model.json -o . --input uint8", 2)


def test_the_next_write_clears_abandoned_drafts_but_not_those_in_use(tmp_path):
    draft = tmp_path / ".hamboost-0123456789abcdef.tmp"
    with files._writing_in(tmp_path):
        draft.touch()
        files.write_file(tmp_path / "a", b"")
        assert draft.exists()
    files.write_file(tmp_path / "a", b"")
    assert not draft.exists()


def test_a_damaged_or_full_cache_only_costs_compiling(tmp_path):
    def predict(prelude=""):
        script = (
            prelude + "import numpy, random_models as r; r.random_model(0).scores(numpy.eye(5))"
        )
        variables = {
            "NUMBA_CACHE_DIR": str(tmp_path),
            "PYTHONPATH": str(Path(__file__).parents[1] / "oracles"),
        }
        subprocess.run([sys.executable, "-c", script], env=os.environ | variables, check=True)

    predict("import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)); ")
    predict()
    (index,) = tmp_path.rglob("*_add_trees*.nbi")
    index.write_bytes(b"")
    predict()
    assert index.stat().st_size


def test_odd_python_values(monkeypatch):
    monkeypatch.setattr(polars.DataFrame, "to_pandas", lambda _: __import__("no_pyarrow"))
    monkeypatch.setattr(polars.Series, "to_pandas", lambda _: __import__("no_pyarrow"))
    frame = polars.DataFrame(
        {"a": TABLE.a.to_numpy(), "t": ["x", None, "y"] * 100, "y": TABLE.label.to_numpy()}
    )
    clf = HamBoostClassifier(9, early_exit=np.True_).fit(frame.drop("y"), frame["y"])
    assert clf.model_.early_exit and clf.score(frame, TABLE.label) == 1
    with pytest.raises(InputError, match="column 'a' must hold numbers"):
        clf.predict(pd.DataFrame({"a": [datetime.date(2025, 1, 1)], "t": ["x"]}))


@pytest.mark.toolchain("arm-none-eabi-gcc")
def test_a_model_is_measured_with_the_compiler_that_met_its_budget(hamboost, write, monkeypatch):
    write({"rows.csv": TABLE})
    with monkeypatch.context() as patch:
        patch.setattr(toolchain.shutil, "which", lambda name: None)
        printed = hamboost("train rows.csv --label label --flash 600")
    facts = hamboost("inspect model.json --json")
    assert facts["compiler"] == "zig cc" and f"Flash: {facts['flash']:,} bytes" in printed
    hamboost("train rows.csv --label label --flash 600")
    monkeypatch.setattr(toolchain.shutil, "which", lambda name: None)
    assert "The budget was met with gcc" in hamboost("inspect model.json")


def test_c_from_an_earlier_release_is_named_as_the_cause(hamboost):
    for model, status in [(random_model(0), 0), (window_model(0), 1)]:
        model.save("model.json")
        header = export_c(model, ".")[0]
        header.write_text(header.read_text().replace("MODEL_EXPORT_VERSION", "MODEL_OTHER"))
        printed = hamboost("verify model.json --c . --on host", status)
    assert "an earlier release" in printed and "export it again" in printed
