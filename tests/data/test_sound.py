"""Folders of .wav files."""

import numpy as np
import pytest
import soundfile

from hamboost import load
from hamboost.data.load.for_model import load_for_model
from hamboost.data.load.for_training import load_for_training
from hamboost.errors import InputError

PITCHES = {"low": 300, "high": 900}


def tone(pitch, rate, seed, seconds=0.1):
    time = np.arange(int(rate * seconds)) / rate
    return np.rint(9_000 * np.sin(2 * np.pi * pitch * (1 + seed / 50) * time)) / 2**15


def folder_of(path, form=lambda take: (8_000, 1, "PCM_16")):
    for name, pitch in PITCHES.items():
        (path / name).mkdir(parents=True)
        for take in range(6):
            rate, channels, subtype = form(take)
            values = tone(pitch, rate, take)[:, None] * np.linspace(1, 0.5, channels)
            soundfile.write(path / name / f"{take}.wav", values, rate, subtype)
    return path


@pytest.mark.parametrize(
    ("subtype", "tolerance"),
    [("PCM_16", 0), ("PCM_24", 0), ("PCM_32", 0), ("FLOAT", 0), ("PCM_U8", 256), ("ULAW", 300)],
)
def test_every_width_gives_the_same_samples(subtype, tolerance, tmp_path):
    examples = load_for_training([folder_of(tmp_path, lambda _: (8_000, 1, subtype))], label=[])
    assert examples.recipe.axes == ("sound",) and examples.recipe.scale == 1
    assert np.abs(examples.X[0][:, 0] - tone(900, 8_000, 0) * 2**15).max() <= tolerance


@pytest.mark.parametrize("rate", [8_000, 11_025, 22_050, 44_100, 48_000, 96_000])
def test_the_rate_is_kept(rate, tmp_path):
    examples = load_for_training([folder_of(tmp_path, lambda _: (rate, 1, "PCM_16"))], label=[])
    assert examples.recipe.rate == rate and len(examples.X[0]) == rate // 10


@pytest.mark.parametrize(
    ("channels", "axes"),
    [([2], ("left", "right")), ([3], ("sound1", "sound2", "sound3")), ([1, 2], ("sound",))],
)
def test_channels_are_axes_unless_the_files_differ(channels, axes, tmp_path):
    folder_of(tmp_path, lambda take: (8_000, channels[take % len(channels)], "PCM_16"))
    assert load_for_training([tmp_path], label=[]).recipe.axes == axes


def test_a_model_takes_sound_at_another_rate_and_in_stereo(hamboost, tmp_path):
    folder_of(tmp_path / "train")
    other = folder_of(tmp_path / "other", lambda _: (44_100, 2, "PCM_24"))
    hamboost("train train --trees 100")
    model = load("model.json")
    examples = load_for_model(model, [other], labelled=True)
    assert {len(take) for take in examples.X} == {800}
    assert (model.predict(examples.X) == examples.y).all()


def test_a_recorder_that_never_wrote_the_length_loses_nothing(tmp_path):
    file = folder_of(tmp_path) / "high" / "0.wav"
    content = file.read_bytes()
    file.write_bytes(content[:4] + b"\xff" * 4 + content[8:40] + b"\xff" * 4 + content[44:])
    assert len(load_for_training([tmp_path], label=[]).X[0]) == 800


@pytest.mark.parametrize("content", [b"", b"no sound at all", b"RIFF\x24\0\0\0WAVEfmt "])
def test_a_damaged_file_is_named(content, tmp_path):
    (folder_of(tmp_path) / "low" / "bad.wav").write_bytes(content)
    with pytest.raises(InputError, match=r"bad\.wav: it cannot be read as sound"):
        load_for_training([tmp_path], label=[])


def test_takes_too_long_for_one_example_name_both_remedies(tmp_path):
    folder_of(tmp_path, lambda _: (44_100, 1, "PCM_16"))
    soundfile.write(tmp_path / "low" / "6.wav", tone(300, 44_100, 0, seconds=1), 44_100)
    with pytest.raises(InputError, match=r"--window.*--rate"):
        load_for_training([tmp_path], label=[])
