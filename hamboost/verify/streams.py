"""Checking that the C reports the events that Python finds, at the same samples."""

from collections.abc import Sequence

import numpy as np

from hamboost._support.arrays import Array
from hamboost.chips.emulators import running
from hamboost.chips.firmware import Firmware
from hamboost.chips.probes.inputs import affordable
from hamboost.exporters.c.printing import render
from hamboost.exporters.c.source import NO_CLASS
from hamboost.model.model import Model
from hamboost.verify.exported import Export

_LENGTHS_IN_A_STREAM, _MOST_STREAMS = 5, 300  # an emulated AVR holds one beside the state


def events_problem(
    model: Model, export: Export, target: str, windows: Sequence[Array]
) -> str | None:
    """The first difference on short streams, which are the first of these windows end to end."""
    assert model.recipe and model.events
    length, hop = model.recipe.framing
    n_windows = _LENGTHS_IN_A_STREAM * length // hop
    count = max(affordable(model, target, 1, _MOST_STREAMS * n_windows) // n_windows, 1)
    shape = count, n_windows * hop, len(model.recipe.axes)
    samples = np.concatenate(windows[: count * _LENGTHS_IN_A_STREAM])
    streams = np.resize(samples, shape)[: -(-len(samples) // shape[1])]
    probe = render("harness/probe_events.c.j2", export.name, n_windows=n_windows)
    files = {**export.files, "hamboost-probe.c": probe}
    firmware = Firmware(files, "hamboost_probe", "int16", streams[0].size, 4 * (2 * n_windows + 1))
    found = running.run_for_integers(firmware, target, streams.reshape(len(streams), -1))
    for number, (stream, reports) in enumerate(zip(streams, found, strict=True), start=1):
        expected = np.full(n_windows, NO_CLASS)
        for event in model.sample_events(stream):
            expected[event.end // hop - 1] = model.classes.index(event.label)
        for function, own in zip(("push", "push_spread"), reports[:-1].reshape(2, -1), strict=True):
            if (own != expected).any():
                return (
                    f"in stream {number}, {export.name}_{function} reports {own.tolist()} "
                    f"for the windows, and Python {expected.tolist()}"
                )
        if reports[-1]:
            return f"in stream {number}, an event is reported at another sample than in Python"
    return None
