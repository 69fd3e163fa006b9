"""Reading .wav files. Values are on the scale of 16 bits, whatever the file's own width."""

import io
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from hamboost import limits
from hamboost._support.arrays import Doubles
from hamboost.data.sources import Content, NotDataError, Source
from hamboost.data.table import Header, Request, Table
from hamboost.errors import InputError

MONO = "sound"
_FULL_SCALE = 2**15


def is_wav(content: Content) -> bool:
    return content[:4] in (b"RIFF", b"RIFX", b"RF64") and content[8:12] == b"WAVE"


def read_wav(source: Source, content: bytes, request: Request) -> Table:
    import soundfile

    try:
        with soundfile.SoundFile(io.BytesIO(content)) as file:
            limits.require_at_most(file.frames * file.channels, limits.MAX_ROWS, "samples")
            values, rate = file.read(file.frames, always_2d=True) * _FULL_SCALE, file.samplerate
    except soundfile.LibsndfileError as error:
        raise InputError(f"it cannot be read as sound: {error.error_string}") from None
    if not len(values):
        raise NotDataError("it holds no sound")
    table = _table(source, values, np.arange(len(values)) / rate)
    return _mixed(table) if MONO in request.expected else table


def with_channels_alike(tables: Sequence[Table], request: Request) -> list[Table]:
    """Sound as one channel, if the files differ in their number, or each only repeats one."""
    unsettled = (t for t in tables if t.is_sound and t.header.names[0] not in request.expected)
    sounds = [table.frame.to_numpy() for table in unsettled]
    differ = len({values.shape[1] for values in sounds}) > 1
    if sounds and (differ or all((values == values[:, :1]).all() for values in sounds)):
        return [_mixed(table) if table.is_sound else table for table in tables]
    return list(tables)


def _mixed(table: Table) -> Table:
    if table.frame.shape[1] == 1:
        return table
    mono = _table(table.source, table.frame.to_numpy().mean(axis=1, keepdims=True), table.times)
    return replace(mono, notes=("mixed the channels into one",))


def _table(source: Source, values: Doubles, times: Doubles | None) -> Table:
    count = values.shape[1]
    names = {1: [MONO], 2: ["left", "right"]}.get(count) or [f"sound{n + 1}" for n in range(count)]
    frame = pd.DataFrame(values, pd.RangeIndex(1, len(values) + 1), names, copy=False)
    return Table(source, Header.of(names), frame, times=times, is_sound=True)
