"""The `hamboost` command: its subcommands, and how every way of ending maps to an exit status."""

import io
import os
import sys
from collections.abc import Sequence

from hamboost._support.messages import plain
from hamboost.cli import output
from hamboost.errors import HamBoostError

DONE, BAD_INPUT = 0, 2
# What a shell reports for a process that the signal ended.
INTERRUPTED, BROKEN_PIPE = 130, 141

# Each is the function of that name in the module of that name, imported only when it runs.
COMMANDS = {
    "record": "Save takes from a board that prints samples.",
    "train": "Train a model on tables or recordings.",
    "audit": "List likely wrong labels, spoiled takes and suspicious columns.",
    "predict": "Print a model's predictions as CSV.",
    "evaluate": "Measure a model's error on labelled data.",
    "export": "Write a model as C, ONNX or a firmware library.",
    "verify": "Check that the exports give the model's exact scores.",
    "inspect": "Describe a model, and its cost on a chip.",
    "report": "Write a one-page HTML report on a model.",
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line, by default the process's own, and return its exit status."""
    try:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        with output.printing_notes():
            status = _run(sys.argv[1:] if arguments is None else list(arguments))
        sys.stdout.flush()
    except BrokenPipeError:
        _discard_stdout()
        return BROKEN_PIPE
    except KeyboardInterrupt:
        output.err().print("hamboost: interrupted")
        return INTERRUPTED
    except HamBoostError as error:
        return _refuse(str(error))
    except MemoryError:
        return _refuse("out of memory: use fewer rows, columns or trees")
    except OSError as error:
        cause = error.strerror or str(error)
        return _refuse(f"{error.filename}: {cause}" if error.filename else cause)
    return status


def _run(arguments: list[str]) -> int:
    from cyclopts import App, CycloptsError, Parameter

    app = App(
        name="hamboost",
        help="Tiny boosted classifiers with identical integer scores in Python, ONNX and C.",
        help_format="plaintext",
        version=_version,
        default_parameter=Parameter(negative=()),
        result_action="return_value",
        console=output.out(),
        suppress_keyboard_interrupt=False,
    )
    chosen = arguments[0] if arguments else None
    for order, (name, summary) in enumerate(COMMANDS.items()):
        # A summary given here would hide the docstring from the command's own help.
        listed = None if name == chosen else summary
        app.command(f"hamboost.cli.{name}:{name}", name=name, help=listed, sort_key=order)
    try:
        status: int | None = app(arguments, exit_on_error=False, print_error=False)
    except CycloptsError as error:
        command = f"{chosen} " if chosen in COMMANDS else ""
        return _refuse(f"{error}\nSee `hamboost {command}--help`.")
    return status or DONE


def _version() -> str:
    from importlib.metadata import version

    return f"hamboost {version('hamboost')}"


def _refuse(message: str) -> int:
    lines = "\n".join(plain(line) for line in message.split("\n"))
    output.err().print(f"hamboost: error: {lines}")
    return BAD_INPUT


def _discard_stdout() -> None:
    """Python flushes stdout once more as it exits, and would complain of the pipe again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
