"""The Arduino library, built by Arduino's tools and fed through its serial port in simavr."""

import os
import re
import subprocess
import tty
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from c_models import stumps, window_model
from novelty_oracle import with_events, with_novelty
from random_models import random_model

from hamboost import export_c
from hamboost.chips.probes.edge_rows import typical_rows
from hamboost.chips.probes.edge_windows import typical_windows
from hamboost.columns import Column
from hamboost.model.forest import Forest
from hamboost.windows.recipe import Recipe, Scale
from hamboost.windows.samples import cut
from hamboost.windows.scaling import from_int16

ARDUINO = Path("/usr/share/arduino")
BOARDS = {"atmega328p": "uno", "atmega2560": "mega:cpu=atmega2560"}
pytestmark = pytest.mark.toolchain("arduino-builder", "avr-gcc", "simavr")


@pytest.fixture(scope="session")
def serial_board(tmp_path_factory):
    program = tmp_path_factory.mktemp("board") / "serial_board"
    source = Path(__file__).with_name("serial_board.c")
    subprocess.run(["cc", "-O2", source, "-lsimavr", "-o", program], check=True)
    return program


@pytest.fixture
def answers(serial_board, hamboost):
    """The lines that a model's sketch prints for a text, after it has passed its self-test."""

    def run(model, text, options="", chip="atmega328p", sketch=None):
        if model:
            model.save("model.json")
            hamboost(f"export model.json --format arduino -o libraries/model {options}")
        program = build(sketch or Path("libraries/model/examples/Predict/Predict.ino"), chip)
        board = subprocess.run(
            [serial_board, chip, program], input=text.encode(), capture_output=True, timeout=200
        )
        greeting, *lines = board.stderr.decode().splitlines()
        assert greeting == "self-test passed"
        return lines

    return run


def build(sketch, chip):
    folder = Path(chip).resolve()
    folder.mkdir(exist_ok=True)
    # Debian's Arduino core uses DECIMAL_DIG, which its avr-gcc leaves undefined in C++.
    command = f"""arduino-builder -compile -fqbn arduino:avr:{BOARDS[chip]}
        -hardware {ARDUINO}/hardware -hardware {ARDUINO}-builder -tools /usr/bin
        -libraries libraries -prefs=compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__"""
    subprocess.run([*command.split(), "-build-path", folder, sketch], check=True)
    return folder / f"{sketch.name}.elf"


def labels(model, X):
    return [str(label) for label in model.predict(X)]


@pytest.mark.parametrize("format", [None, "%.18e"])
def test_rows_as_pandas_and_numpy_write_them(answers, format):
    model = random_model(0, n_classes=10, n_columns=12, n_trees=60)
    random = np.random.default_rng(0)
    X = random.normal(size=(40, 12)) * 10.0 ** random.choice([0, 0, 0, -7, 21], (40, 12))
    X[random.random(X.shape) < 0.15] = np.nan
    X[0, :2], X[1] = (np.inf, -np.inf), np.nan
    text = pd.DataFrame(X).to_csv(
        index=False, header=False, float_format=format, lineterminator="\r\n"
    )
    assert answers(model, text) == labels(model, X)


def test_each_number_becomes_the_nearest_float(answers):
    """The model's second class is these float32s, and not their neighbours."""
    random = np.random.default_rng(1)
    texts = [
        f"{value:.{digits}g}"
        for value, digits in zip(
            random.normal(size=24) * 10.0 ** random.integers(-30, 30, 24),
            random.integers(1, 18, 24),
            strict=True,
        )
    ]
    texts += ["16777217", "16777219", "0.1", "-1234.567", "0.000000000000000000012345", "3" * 30]
    values = np.float32([float(text) for text in texts])
    edges = np.sort(np.r_[values, np.nextafter(values, np.float32(np.inf))])
    trees = [stumps([edge]).forest[0] for edge in edges]
    trees[1::2] = [tree._replace(votes=-tree.votes) for tree in trees[1::2]]
    model = replace(stumps([0]), forest=Forest.from_trees(trees))
    beside = np.nextafter(values, np.float32([[-np.inf], [np.inf]]))
    assert set(labels(model, values[:, None])) == {"1"} and set(
        labels(model, beside.reshape(-1, 1))
    ) == {"0"}
    assert answers(model, "".join(f"{text}\n" for text in texts)) == ["1"] * len(texts)


def test_text_columns_and_bad_lines(answers):
    columns = (Column("n", True, True), Column("t", False, True, ("a, b", None, 'c"d', "NA", "é")))
    model = random_model(3, n_classes=6, n_columns=2, n_trees=30, columns=columns)
    cuts = np.where(model.forest.feature == 1, np.arange(len(model.forest.feature)) % 4 + 0.5, 0)
    model = replace(model, forest=replace(model.forest, threshold=cuts))
    X = pd.DataFrame({"n": [1.0, -1.0] * 6, "t": ["a, b", "new", 'c"d', "NA", "é", None] * 2})
    header, *rows = answers(model, X.to_csv(index=False) + "\n1\n1,2,3\n1.2.3,NA\n")
    assert rows[:12] == labels(model, X) and len(set(rows[:12])) > 2
    assert [line[:6] for line in (header, *rows[12:])] == ["error:"] * 4


def test_an_integer_type_takes_only_what_it_holds(answers):
    model = stumps([100.5], integer=True)
    found = answers(model, "101\n100.0\n1.01e2\n255\n256\n-1\n100.5\n\n", "--input uint8")
    assert [line[:6] for line in found] == ["1", "0", "1", "1", *["error:"] * 4]


def test_several_labels(answers):
    model = random_model(0, n_classes=4, multilabel=True)
    X = typical_rows(model, "float", 5)
    expected = [[*map(str, np.flatnonzero(flags)), ""] for flags in model.predict(X)]
    text = pd.DataFrame(X).to_csv(index=False, header=False)
    assert answers(model, text) == [line for lines in expected for line in lines]


def lines_of(recipe, samples):
    values = from_int16(recipe.scales, samples)
    return values, pd.DataFrame(values).to_csv(index=False, header=False)


def test_a_stream_of_samples(answers):
    recipe = Recipe(("x", "p"), 6, 3, (Scale(4096.0), Scale(16.0, 101_000.0)))
    model = window_model(6, recipe, ["mean", "min", "max", "change"])
    values, text = lines_of(recipe, np.concatenate(typical_windows(model, recipe, 8)))
    found = answers(model, text)
    assert found == labels(model, cut(values, 6, 3)) and len(set(found)) > 1


def test_the_buffer_holds_the_longest_take(answers):
    recipe = Recipe(tuple("abcdef"), None, None, longest=119)
    model = window_model(6, recipe, ["mean", "min"], n_trees=5)
    values, text = lines_of(recipe, typical_windows(model, recipe, 1)[0])
    first, second = answers(model, f"{text}\n{text}{text}\n")
    assert [first] == labels(model, [values]) and "longer than" in second


def test_a_take_that_outgrows_the_board_stops_the_build(hamboost):
    window_model(6, Recipe(tuple("abcdef"), None, None, longest=400)).save("model.json")
    assert "a larger board" in hamboost("export model.json --format arduino -o libraries/model")
    sketch = Path("libraries/model/examples/Predict/Predict.ino")
    assert int(re.search(r"capacity = (\d+)", sketch.read_text())[1]) >= 400
    assert build(sketch, "atmega2560").exists()
    with pytest.raises(subprocess.CalledProcessError):
        build(sketch, "atmega328p")


def test_tables_past_64_kb_on_a_mega(answers):
    names = ["one", "two", "three"]
    for seed, name in enumerate(names):
        model = random_model(seed, n_classes=26, n_columns=40, n_trees=600, n_nodes=9, max_alpha=15)
        export_c(model, "libraries/all", name)
    sketch = Path("all/all.ino")
    sketch.parent.mkdir()
    sketch.write_text(
        "".join(f"#include <{name}.h>\n" for name in names)
        + "void loop() {}\nvoid setup() { Serial.begin(115200); Serial.println("
        + " || ".join(f"{name}_self_test()" for name in names)
        + ' ? F("FAILED") : F("self-test passed")); }'
    )
    assert answers(None, "\n" * 30, chip="atmega2560", sketch=sketch) == []
    size = subprocess.check_output(["avr-size", "atmega2560/all.ino.elf"], text=True)
    assert int(size.splitlines()[1].split()[0]) > 80_000


def test_a_stream_of_events_and_an_unknown_row(answers):
    model = with_events(window_model(6, Recipe(("x", "y"), 6, 2), ["mean", "max"]), 0)
    values, text = lines_of(model.recipe, np.concatenate(typical_windows(model, model.recipe, 30)))
    assert answers(model, text) == [str(each.label) for each in model.find_events(values)] != []
    model = with_novelty(random_model(1), 0)
    X = typical_rows(model, "float", 12)
    expected = np.where(model.is_known(X), labels(model, X), "(unknown)").tolist()
    assert answers(model, pd.DataFrame(X).to_csv(index=False, header=False)) == expected
    assert "(unknown)" in expected


@pytest.fixture
def plugged_in(serial_board, hamboost):
    """The port of a board in simavr that runs a model's sketch."""
    boards = []

    def plug_in(model, edit=str):
        model.save("model.json")
        hamboost("export model.json --format arduino -o libraries/model")
        source = Path("libraries/model/src/model.c")
        source.write_text(edit(source.read_text()))
        program = build(Path("libraries/model/examples/Predict/Predict.ino"), "atmega328p")
        board, port = os.openpty()
        tty.setraw(port)
        command = [serial_board, "atmega328p", program]
        boards.append(
            subprocess.Popen(command, stdin=board, stderr=board, stdout=subprocess.DEVNULL)
        )
        return os.ttyname(port)

    yield plug_in
    for board in boards:
        board.kill()


@pytest.mark.parametrize("length", [5, None])
def test_verify_sends_windows_to_a_board(plugged_in, hamboost, length, monkeypatch):
    monkeypatch.setattr("hamboost.board.checking.MOST_GENERATED_WINDOWS", 6)
    recipe = Recipe(("x", "y"), length, length and 2, 0.25, longest=None if length else 9)
    port = plugged_in(with_novelty(window_model(6, recipe, ["mean", "max"]), 0))
    assert "identical scores" in hamboost(f"verify model.json --port {port}")


def test_verify_sends_rows_to_a_board_and_sees_what_is_wrong(plugged_in, hamboost, write):
    columns = (Column("n", True, True), Column("t", False, True, ("a, b", None, 'c"d')))
    model = random_model(3, n_classes=4, n_columns=2, columns=columns)
    write({"rows.csv": pd.DataFrame({"n": [0.5, None, -2], "t": ["a, b", "new", 'c"d']})})
    port = plugged_in(model)
    assert hamboost(f"verify model.json rows.csv --port {port} --json")["results"][0]["rows"] > 30
    random_model(4).save("other.json")
    assert "runs the model" in hamboost(f"verify other.json --port {port}", status=1)
    port = plugged_in(model, lambda text: text.replace("magnitude > 0x7F800000u", "false"))
    assert "rows differ" in hamboost(f"verify model.json --port {port}", status=1)
    silent = os.ttyname(os.openpty()[1])
    assert "is silent" in hamboost(f"verify model.json --port {silent} --timeout 0.5", status=1)
