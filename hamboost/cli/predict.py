"""`hamboost predict`."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from hamboost._support.files import refuse_overwriting, write_file
from hamboost._support.messages import plain
from hamboost.cli import output
from hamboost.cli.parameters import Data, Group, ReadingOptions
from hamboost.data.options import GUESS
from hamboost.errors import InputError


def predict(
    model: Path,
    data: Data,
    /,
    *,
    destination: Annotated[Path | None, Parameter(name=["--output", "-o"])] = None,
    probabilities: bool = False,
    scores: bool = False,
    early: bool = False,
    events: bool = False,
    verbatim: bool = False,
    group: Group = None,
    reading: ReadingOptions = GUESS,
) -> None:
    """Print a model's predictions as CSV, one line for each row or window.

    Parameters
    ----------
    model
        The model file.
    destination
        Write to this file instead of standard output.
    probabilities
        Add a column for each class's probability.
    scores
        Add a column for each class's integer score, and the novelty if the model has one.
    early
        Predict with early exit, as the C function NAME_predict_early does.
    events
        Print a line for each event in a stream instead, as the C function NAME_push reports them.
    verbatim
        Leave a label such as =A1 as it is, though a spreadsheet would run it as a formula.
    """
    from hamboost.cli.predictions import as_csv, event_columns, prediction_columns
    from hamboost.data.load.for_model import load_for_model
    from hamboost.model.model import load

    outputs = [destination] if destination and str(destination) != "-" else []
    refuse_overwriting(outputs, [model, *data])
    loaded = load(model)
    if events and not loaded.events:
        raise InputError("this model finds no events: train it with --events")
    if events and (probabilities or scores or early):
        raise InputError("--events gives only each event's place and class")
    examples = load_for_model(
        loaded, data, labelled=False, group=group, options=reading, streams=events
    )
    refuse_overwriting(outputs, examples.files)
    to_terminal = not outputs and sys.stdout.isatty()
    if events:
        columns = event_columns(loaded, examples)
    else:
        columns = prediction_columns(
            loaded, examples, probabilities=probabilities, scores=scores, early=early
        )
    text = as_csv(columns, verbatim, display=plain if to_terminal else str)
    if outputs:
        write_file(outputs[0], text.encode())
    else:
        output.write_bytes(text.encode())
