"""Takes from a board that prints samples, saved as it printed them."""

import re
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from hamboost._support.files import require_writable, write_file
from hamboost._support.messages import quote
from hamboost.board.port import POLL_SECONDS, Port
from hamboost.errors import InputError

LINES_TO_LEARN_FROM, FEWEST_SAMPLES = 24, 3
PAUSE_SECONDS = 1.0  # of silence, which ends a take of no set length
_NUMBER = re.compile(
    r"(?<![\w.])[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan\b|inf\b)", re.IGNORECASE
)
_DIVIDER = re.compile(r"[-=*_,;\s]*")
_NO_FOLDER_NAME = re.compile(
    r'[<>:"/\\|?*\x00-\x1f]|^[._ ]|[. ]$|^$|^(?:con|prn|aux|nul|com\d|lpt\d)$', re.IGNORECASE
)


def shape_of(line: str) -> str:
    """The line with each number as #, which all the lines of one kind share."""
    return "".join(_NUMBER.sub("#", line).split())


def folder_for(label: str, root: Path) -> Path:
    if _NO_FOLDER_NAME.search(label):
        raise InputError(
            f"{quote(label)} cannot name a folder on every system: choose another label"
        )
    require_writable(root / label / "take.csv")
    return root / label


@dataclass
class Take:
    lines: list[str] = field(default_factory=list)
    first_at: float = 0.0
    last_at: float = 0.0


@dataclass
class Recorder:
    """A take ends at its set length. Without one it ends at a divider or a pause, or at the end."""

    folder: Path
    seconds: float | None = None
    samples: int | None = None
    on_saved: Callable[[Path, int], None] = lambda *_: None

    saved: int = 0
    dropped: int = 0  # lines that were no samples
    latest: str = ""
    take: Take = field(default_factory=Take)
    _shapes: list[str] = field(default_factory=list)  # of a sample's lines, which is mostly one
    _header: str | None = None
    _early: list[tuple[str, float]] = field(default_factory=list)
    _steps: int = 0  # from one line to the next within the takes, in `_span` seconds
    _span: float = 0.0

    @property
    def n_samples(self) -> int:
        return len(self.take.lines) // max(len(self._shapes), 1)

    @property
    def rate(self) -> float | None:
        return self._steps / len(self._shapes) / self._span if self._span > 0 else None

    def run(self, port: Port, takes: int | None, patience: float, show: Callable[[], None]) -> None:
        """Whatever ends it, a take that is complete has been saved."""
        heard_at = time.monotonic()
        try:
            while takes is None or self.saved < takes:
                line, now = port.read_line(POLL_SECONDS), time.monotonic()
                if line is not None:
                    heard_at = now
                    self._early.append((line, now))
                is_paused = now - heard_at > PAUSE_SECONDS
                if not self._shapes and (is_paused or len(self._early) >= LINES_TO_LEARN_FROM):
                    self._learn()
                self._take_in(takes)
                if is_paused:
                    self._end_open_take()
                if not self._shapes and patience < now - self._started_at:
                    raise InputError(self._nothing_in(patience))
                show()
        finally:
            if not self._shapes:
                self._learn()
            self._take_in(takes)
            self._end_open_take()

    def __post_init__(self) -> None:
        self._started_at = time.monotonic()

    def _learn(self) -> None:
        """The first line may be the end of one, so it has no say."""
        shapes = [shape_of(line) for line, _ in self._early[1:]]
        counts = Counter(shape for shape in shapes if "#" in shape)
        least = max(FEWEST_SAMPLES, 0.7 * max(counts.values(), default=0))
        self._shapes = [shape for shape, times in counts.items() if times >= least]
        if not self._shapes:
            self.latest = self._early[-1][0] if self._early else self.latest
            del self._early[:-LINES_TO_LEARN_FROM]
            return
        first = min(map(shapes.index, self._shapes))
        names = self._early[first][0]
        if (
            "#" not in shape_of(names)
            and not _DIVIDER.fullmatch(names)
            and names.count(",") == self._shapes[0].count(",") > 0
        ):
            self._header = names
        del self._early[: first + 1]

    def _take_in(self, takes: int | None) -> None:
        while self._shapes and self._early and (takes is None or self.saved < takes):
            line, now = self._early.pop(0)
            if _DIVIDER.fullmatch(line):
                self._end_open_take()
            elif shape_of(line) in self._shapes:
                self._add(line, now)
            elif line != self._header:
                self.dropped += 1

    def _add(self, line: str, now: float) -> None:
        take, self.latest = self.take, line
        if take.lines:
            self._steps, self._span = self._steps + 1, self._span + now - take.last_at
        else:
            take.first_at = now
        take.lines.append(line)
        take.last_at = now
        is_whole = len(take.lines) % len(self._shapes) == 0
        if is_whole and (
            self.n_samples == self.samples or (self.seconds and now - take.first_at >= self.seconds)
        ):
            self._save()

    def _end_open_take(self) -> None:
        if not (self.seconds or self.samples) and self.n_samples >= FEWEST_SAMPLES:
            self._save()

    def _save(self) -> None:
        """Under a name that is claimed first, so that no other take is ever replaced."""
        self.folder.mkdir(parents=True, exist_ok=True)
        text = "\n".join([*filter(None, [self._header]), *self.take.lines, ""])
        for number in count(1):
            path = self.folder / f"{number:03}.csv"
            try:
                path.touch(exist_ok=False)
                break
            except FileExistsError:
                continue
        try:
            write_file(path, text.encode())
        except KeyboardInterrupt:
            write_file(path, text.encode())
            raise
        except OSError:
            path.unlink(missing_ok=True)
            raise
        finally:
            n_samples, self.take, self.saved = self.n_samples, Take(), self.saved + 1
        self.on_saved(path, n_samples)

    def _nothing_in(self, seconds: float) -> str:
        said = f"It last said {quote(self.latest)}" if self.latest else "It said nothing"
        return f"the board printed no samples in {seconds:g} s. {said}: check --baud and the sketch"
