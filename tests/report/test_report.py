import io
import re
from dataclasses import replace

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from random_models import random_model, walk_scores
from report_cases import HOSTILE, assessed, recording_case

from hamboost.chips import measure
from hamboost.cli.app import main
from hamboost.columns import Column
from hamboost.errors import InputError, MissingToolError
from hamboost.exporters.tables.layout import table_bytes
from hamboost.model.forest import Forest, Tree
from hamboost.model.target import EarlyExit
from hamboost.report import Assessment, plots, report_html

pytestmark = pytest.mark.filterwarnings("error")


def head(model, n_trees):
    return replace(model, forest=model.forest.head(n_trees), early_exit=None)


def texts(figure):
    return [text.get_text() for text in figure.axes[0].texts]


@pytest.mark.parametrize(("n_classes", "multilabel"), [(2, False), (4, False), (3, True)])
def test_error_curve_is_that_of_the_first_trees(n_classes, multilabel):
    model = random_model(0, n_classes=n_classes, multilabel=multilabel, n_trees=150, n_nodes=2)
    found, X, y = assessed(model, 30)
    assert {1, 2, 3, 150} <= set(found.errors) and len(found.errors) < 100
    for count in list(found.errors)[::7]:
        assert found.errors[count] == (model.labels(walk_scores(head(model, count), X)) != y).mean()
    assert found.errors[150] == found.evaluation.error
    line = plots.error_against_trees(found).axes[0].lines[0]
    assert dict(line.get_xydata().tolist()) == found.errors


def test_sizes_are_those_of_the_exported_tables():
    model = random_model(1, n_trees=40, early_exit=EarlyExit(16, (900, 500)))
    found, _, _ = assessed(model)
    assert found.sizes[0] == (1, table_bytes(head(model, 1)), found.errors[1])
    assert found.sizes[-1] == (40, table_bytes(model), found.evaluation.error)
    line = plots.error_against_flash(found).axes[0].lines[0]
    assert line.get_xydata().tolist() == [list(size[1:]) for size in found.sizes]


@pytest.mark.parametrize("multilabel", [False, True])
def test_calibration_sees_honest_and_boastful_probabilities(multilabel):
    model, rng = random_model(2, multilabel=multilabel, temperature=500.0), np.random.default_rng(0)
    X = rng.normal(size=(20_000, 5))
    p = model.predict_proba(X)
    y = rng.random(p.shape) < p if multilabel else rng.multinomial(1, p).argmax(axis=1)
    honest = Assessment(model, X, y).calibration
    assert honest.counts.sum() == y.size and honest.gap < 0.015
    assert Assessment(replace(model, temperature=50.0), X, y).calibration.gap > 0.1


def test_confusion_matrix_has_true_classes_in_rows():
    model = random_model(3)
    found, X, y = assessed(model)
    predicted = model.predict(X)
    for text in (cells := plots.confusion_matrix(found).axes[0].texts):
        column, row = text.get_position()
        assert int(text.get_text()) == ((y == row) & (predicted == column)).sum()
    assert len(cells) == 9


def test_multilabel_outcomes():
    model = random_model(3, multilabel=True)
    found, X, y = assessed(model)
    pairs = [(1, 1), (1, 0), (0, 1), (0, 0)]
    expected = [((y == true) & (model.predict(X) == given)).sum(axis=0) for true, given in pairs]
    np.testing.assert_array_equal(found.confusion.T, expected)


def test_of_many_classes_the_worst_are_drawn_with_all_their_rows():
    model = random_model(4, n_classes=200)
    X = np.random.default_rng(0).normal(size=(300, 5))
    y = model.predict(X)
    y[:100] = 199
    axes = plots.confusion_matrix(Assessment(model, X, y)).axes[0]
    shown = [int(label.get_text()) for label in axes.get_yticklabels()]
    assert len(shown) == plots.MOST_CLASSES and 199 in shown
    assert sum(int(text.get_text()) for text in axes.texts) == np.isin(y, shown).sum()


def test_tree_shows_its_tests_and_votes():
    colour = Column("colour", categories=("red", None, "green", "blue", "grey"))
    votes = [[1], [-1], [-1], [1]]
    tree = Tree(5, [0, 1, 1], [101326.25, 0.5, 2.5], [True, False, False], [1, 0, 0], votes)
    model = random_model(0, n_classes=2)
    model = replace(model, forest=Forest.from_trees([tree]), columns=(Column("hPa"), colour))
    figure = plots.tree(model)
    assert texts(figure) == ["colour\nnot red", "colour\nis blue +1", "hPa\n≥ 101326.25 or NA"]
    assert figure.axes[0].collections[0].get_array().tolist() == [[-v, v] for (v,) in votes]


def test_a_large_tree_accounts_for_every_node():
    drawn = texts(plots.tree(random_model(5, n_classes=40, n_nodes=2000, n_trees=1)))
    hidden = [int(text.split()[0].replace(",", "")) for text in drawn if "more node" in text]
    assert len(drawn) < 64 and len(drawn) - len(hidden) + sum(hidden) == 2000


def test_importance_is_drawn_on_the_callers_axes():
    model, figure = random_model(6, n_columns=300), Figure()
    axes = figure.subplots(1, 2)[1]
    assert plots.feature_importance(model, axes, most=4) is figure
    widths = [bar.get_width() for bar in axes.patches]
    assert widths == sorted(model.feature_importances(), reverse=True)[:4]


def test_hostile_names_are_never_tex():
    model = random_model(7, n_classes=8, classes=HOSTILE[:8])
    figure = plots.confusion_matrix(assessed(model)[0])
    figure.savefig(io.BytesIO(), format="png", dpi=30)
    assert r"\$\frac{\$" in [label.get_text() for label in figure.axes[0].get_yticklabels()]


def test_page_is_the_same_under_any_matplotlib_settings():
    found, _, _ = assessed(random_model(8, n_trees=1, n_nodes=0), rows=1)
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30, "axes.facecolor": "k"}):
        page = report_html(found, chips=[])
    assert page == report_html(found, chips=[])
    assert "Measured on 1 row." in page and "http" not in page.replace("http-equiv", "")


def test_page_warns_of_classes_that_the_model_lacks():
    found = Assessment(random_model(9, classes=("a", "b", "c")), np.zeros((2, 5)), ["<new>"] * 2)
    page = report_html(found, chips=[])
    assert "lacks the class of 2 rows" in page and "&lt;new&gt;" in page and "100.00%" in page


def test_page_of_recordings():
    page = report_html(recording_case(), chips=[])
    assert "Windows of 8 samples, one every 4, along x, y." in page and "40 windows" in page


def chip_cells(page, chip):
    row = re.search(rf'scope="row">{chip} <small>.*?</tr>', page, re.DOTALL)[0]
    return re.findall(r"<td[^>]*>(.*?)</td>", row)


@pytest.mark.toolchain("arm-none-eabi-gcc")
def test_a_chip_shows_its_measurements_or_that_the_model_does_not_fit():
    model = random_model(11, n_columns=600)
    found, X, _ = assessed(model, rows=5)
    page = report_html(found, chips=["cortex-m4", "avr"])
    size = measure.footprint(model, "cortex-m4")
    run = measure.profile(model, "cortex-m4", None, model.encode(X))
    figures = [f"{each:,}" for each in (size.flash, size.code, size.ram + run.stack)]
    speeds = [f"{run.mean_instructions:,.0f} instructions", f"{run.max_instructions:,}"]
    assert chip_cells(page, "cortex-m4") == figures + speeds
    assert chip_cells(page, "avr")[0].startswith("Does not fit: the model needs")


def test_a_missing_tool_is_named_in_its_row(monkeypatch):
    monkeypatch.setenv("PATH", "")
    (cell,) = chip_cells(report_html(assessed(random_model(12))[0], chips=["avr"]), "avr")
    assert cell.startswith("Not measured") and "gcc-avr" in cell


def test_sizes_stay_when_only_the_emulator_is_missing(monkeypatch):
    def no_emulator(*_):
        raise MissingToolError("no emulator")

    monkeypatch.setattr(measure, "footprint", lambda *_: measure.Footprint(1500, 900, 600, 0))
    monkeypatch.setattr(measure, "profile", no_emulator)
    page = report_html(assessed(random_model(12))[0], chips=["avr"])
    assert chip_cells(page, "avr") == ["1,500", "600", "Not measured: no emulator"]


def test_an_unknown_chip_is_refused():
    with pytest.raises(InputError, match="unknown chip 'z80'"):
        report_html(assessed(random_model(12))[0], chips=["z80"])


@pytest.fixture
def files(tmp_path):
    model = random_model(10, n_columns=2, label="kind")
    found, X, y = assessed(model)
    model.save(tmp_path / "m.json")
    lines = [f"{a},{b},{label}" for (a, b), label in zip(X, y, strict=True)]
    (tmp_path / "rows.csv").write_text("\n".join(["x0,x1,kind", *lines, ""]))
    return found, str(tmp_path / "m.json"), str(tmp_path / "rows.csv")


def test_command(files, tmp_path):
    found, model, data = files
    assert main(["report", model, data, "-o", str(tmp_path / "r.html"), "--mcu", "none"]) == 0
    page = (tmp_path / "r.html").read_text("utf-8")
    origins = pd.DataFrame({"file": "rows.csv", "row": np.arange(len(found.X)) + 2})
    found = Assessment(found.model, found.X, pd.read_csv(data)["kind"], origins=origins)
    assert page == report_html(found, title="m.json", sources=["rows.csv"], chips=[])


@pytest.mark.parametrize("which", [1, 2])
def test_command_never_overwrites_an_input(files, capsys, which):
    assert main(["report", *files[1:], "-o", files[which]]) == 2
    assert "is also an input" in capsys.readouterr().err


def test_the_worst_mistakes_are_the_surest_and_one_from_each_group():
    model = random_model(0, n_classes=4)
    found, X, y = assessed(model, 60)
    belief = model.predict_proba(X)[np.arange(60), y.astype(int)]
    lowest = sorted(belief[model.predict(X) != y])[:8]
    assert [belief[each.row] for each in found.worst_mistakes] == lowest
    grouped = Assessment(model, X, y, groups=np.arange(60) // 20).worst_mistakes
    assert sorted(each.row // 20 for each in grouped) == [0, 1, 2]
    assert not Assessment(model, X, model.predict(X)).worst_mistakes
