"""`hamboost record`."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from hamboost._support.messages import counted, note, plain
from hamboost.board.port import USUAL_BAUD
from hamboost.cli import output
from hamboost.errors import InputError


def record(
    port: str,
    /,
    *,
    label: str,
    folder: Annotated[Path, Parameter(name=["--output", "-o"])],
    seconds: float | None = None,
    samples: int | None = None,
    takes: int | None = None,
    baud: int = USUAL_BAUD,
    timeout: float = 30,
) -> None:
    """Save takes from a board that prints samples, until Ctrl-C.

    Without --seconds or --samples, a take ends where the board prints an empty line or pauses for
    a second, and at Ctrl-C.

    Parameters
    ----------
    port
        Such as COM3 or /dev/ttyACM0.
    label
        The class of these takes.
    folder
        The takes go into its subfolder for the class, beside any that are there.
    seconds
        The length of each take.
    samples
        The length of each take, in samples.
    takes
        Stop after so many.
    baud
        The port's speed.
    timeout
        The most seconds to wait for the first samples.
    """
    from rich.live import Live

    from hamboost.board.port import opened
    from hamboost.board.recording import Recorder, folder_for

    for name, value in (
        ("seconds", seconds),
        ("samples", samples),
        ("takes", takes),
        ("timeout", timeout),
    ):
        if value is not None and not value > 0:
            raise InputError(f"--{name} must be above 0, not {value}")
    if seconds and samples:
        raise InputError("give --seconds or --samples, not both")

    def announce(path: Path, count: int) -> None:
        output.say(f"{path}: {counted(count, 'sample')}")

    def figures() -> str:
        rate = f"{recorder.rate:.3g} samples a second" if recorder.rate else "rate not yet known"
        return f"{rate}, {counted(recorder.dropped, 'line')} dropped"

    def show() -> None:
        samples = counted(recorder.n_samples, "sample")
        live.update(f"Take {recorder.saved + 1}: {samples}, {figures()}\n{plain(recorder.latest)}")

    recorder = Recorder(folder_for(label, folder), seconds, samples, announce)
    with opened(port, baud) as board:
        try:
            with Live(
                console=output.err(),
                transient=True,
                refresh_per_second=8,
                redirect_stdout=sys.stdout.isatty(),
            ) as live:
                recorder.run(board, takes, timeout, show)
        except KeyboardInterrupt:  # which is the usual way to stop
            pass
        finally:
            if recorder.n_samples:
                note(f"Left out an unfinished take of {counted(recorder.n_samples, 'sample')}.")
            note(f"Saved {counted(recorder.saved, 'take')}: {figures()}.")
