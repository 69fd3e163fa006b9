"""`hamboost verify`."""

from collections.abc import Iterator
from pathlib import Path

from hamboost.board.port import USUAL_BAUD
from hamboost.cli import output
from hamboost.cli.parameters import ReadingOptions
from hamboost.data.options import GUESS
from hamboost.model.target import InputType, Optimize

CHECK_FAILED = 1


def verify(
    model: Path,
    /,
    *data: Path,
    on: str | None = None,
    c: Path | None = None,
    onnx: Path | None = None,
    name: str | None = None,
    input: InputType | None = None,
    optimize: Optimize | None = None,
    rows: int | None = None,
    port: str | None = None,
    baud: int = USUAL_BAUD,
    timeout: float = 10,
    json: bool = False,
    reading: ReadingOptions = GUESS,
) -> int:
    """Compile and run the exports, and compare every score with the model's.

    The rows are yours, and generated ones: each threshold and its neighbours, NaN, infinities,
    -0.0 and the input type's limits. A model of recordings is run from raw samples, as whole
    windows and as a stream. The exit status is 1 if anything differs.

    Parameters
    ----------
    model
        The model file.
    data
        Tables or recordings to try. They need no labels.
    on
        Any of host, onnx, cortex-m0, cortex-m4, rv32 and avr, with commas between.
        By default, host, onnx and the chip that the model was trained for.
    c
        Check the .h and .c in this folder instead of a fresh export.
    onnx
        Check this ONNX file instead of a fresh export.
    name
        The C model's name, if the folder holds several.
    input
        The C input type. By default, that of the files in --c, or the one trained for, or float.
    optimize
        The C's layout. By default, that of the files in --c, or the one that export would take.
    rows
        Try at most this many of your rows, evenly spaced.
    port
        Check a real board on this serial port, which runs the exported Arduino sketch. Nothing
        else is then checked unless --on, --c or --onnx asks for it.
    baud
        That port's speed.
    timeout
        The most seconds to wait for each of the board's answers.
    json
        Print the results as JSON.
    """
    from hamboost.data.load.for_chips import read_inputs
    from hamboost.model.model import load
    from hamboost.verify import parity

    loaded = load(model).optimized(optimize)
    back_ends = parity.default_back_ends(loaded) if on is None else output.comma_list(on)
    inputs = read_inputs(loaded, data, rows, reading)

    def checks() -> Iterator[parity.Verdict]:
        if port is None or on or c or onnx:
            yield from parity.verify(
                loaded, back_ends, inputs, c=c, onnx=onnx, name=name, input=input
            )
        if port is not None:
            from hamboost.board.checking import verify_board

            yield verify_board(loaded, port, baud, inputs, timeout)

    verdicts = []
    for verdict in checks():
        verdicts.append(verdict)
        if not json:
            output.say(*str(verdict).split("\n"))
    ok = all(verdict.ok for verdict in verdicts)
    if json:
        results = [
            {"ok": each.ok, **each._asdict(), "first": each.first and each.first._asdict()}
            for each in verdicts
        ]
        output.print_json({"ok": ok, "fingerprint": loaded.fingerprint, "results": results})
    return 0 if ok else CHECK_FAILED
