"""The progress bar."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from hamboost.cli import output


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """A callback that draws a bar on a terminal, and elsewhere logs each stage once."""
    if not output.err().is_terminal:
        yield _StageLog()
        return
    from rich import progress

    columns = (
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=output.err(), transient=True) as bar:
        task = bar.add_task("Starting (the first run compiles for some seconds)", total=None)

        def show(stage: str, done: int, total: int) -> None:
            # A bar that reaches its end stops its clock for good.
            bar.update(task, description=stage, completed=min(done, total - 0.01), total=total)

        yield show


class _StageLog:
    def __init__(self) -> None:
        self._stage = ""

    def __call__(self, stage: str, done: int, total: int) -> None:
        if stage != self._stage:
            self._stage = stage
            output.err().print(stage)
