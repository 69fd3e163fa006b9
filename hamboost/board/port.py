"""Lines of text to and from a serial port."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING

from hamboost._support.messages import listing
from hamboost.errors import HamBoostError, InputError, MissingToolError

if TYPE_CHECKING:
    import serial

USUAL_BAUD = 115_200
POLL_SECONDS, _WRITE_SECONDS = 0.05, 5.0
_LONGEST_LINE = 1 << 16  # at a wrong baud rate, no line ever ends
_CHUNK_BYTES, _BITS_PER_BYTE = 32, 10


class UnpluggedError(HamBoostError):
    """The port went away."""


class Port:
    def __init__(self, device: "serial.Serial") -> None:
        self._device, self._pending = device, bytearray()

    def read_line(self, seconds: float) -> str | None:
        """The next line without its ending, or None if none is complete in time."""
        deadline = time.monotonic() + seconds
        while (end := self._end_of_line()) < 0:
            if time.monotonic() >= deadline:
                return None
            with self._watching():
                self._pending += self._device.read(max(self._device.in_waiting, 1))
        line = self._pending[:end]
        del self._pending[: end + 1]
        return line.decode(errors="replace").strip()

    def write(self, text: str) -> None:
        """At half the line's speed, since a small board has room for only 64 bytes."""
        content = text.encode()
        for first in range(0, len(content), _CHUNK_BYTES):
            if first:
                time.sleep(2 * _CHUNK_BYTES * _BITS_PER_BYTE / self._device.baudrate)
            with self._watching():
                self._device.write(content[first : first + _CHUNK_BYTES])

    def _end_of_line(self) -> int:
        end = self._pending.find(b"\n", 0, _LONGEST_LINE)
        return _LONGEST_LINE if end < 0 and len(self._pending) > _LONGEST_LINE else end

    @contextmanager
    def _watching(self) -> Iterator[None]:
        try:
            yield
        except OSError:  # as pyserial's own errors are
            raise UnpluggedError(f"lost the connection to {self._device.port}") from None


@contextmanager
def opened(name: str, baud: int) -> Iterator[Port]:
    if not find_spec("serial"):
        raise MissingToolError("a serial port needs a package: pip install pyserial")
    import serial
    from serial.tools.list_ports import comports

    if baud < 1:
        raise InputError(f"--baud must be at least 1, not {baud}")
    try:
        device = serial.Serial(
            name, baud, timeout=POLL_SECONDS, write_timeout=_WRITE_SECONDS, exclusive=True
        )
    except (OSError, ValueError, OverflowError) as error:
        found = listing(each.device for each in comports()) or "none"
        raise InputError(
            f"cannot open {name}: {error}. Close any serial monitor. The ports here are: {found}"
        ) from None
    with device:
        yield Port(device)
