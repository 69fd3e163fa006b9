"""Write short synthetic sounds as .wav files, in a folder for each class.

python examples/sound/synthesize.py FOLDER [--takes N] [--seed S]
"""

import argparse
from pathlib import Path

import numpy as np
import soundfile

RATE, SECONDS = 8_000, 0.5


def sound(name: str, random: np.random.Generator) -> np.ndarray:
    """One take: the sound at some moment, pitch and loudness, over the hiss of a room."""
    time = np.arange(int(RATE * SECONDS)) / RATE - random.uniform(0.02, 0.15)
    since, pitch = np.maximum(time, 0), random.uniform(0.8, 1.25)
    held = (time > 0) & (time < 0.3)
    noise = random.standard_normal(len(time))
    wave = {
        "clap": noise * np.exp(-since / 0.02) * (time > 0),
        "knock": np.sin(2 * np.pi * 180 * pitch * since) * np.exp(-since / 0.04),
        "rising": np.sin(2 * np.pi * pitch * (700 * since + 1500 * since**2)) * held,
        "falling": np.sin(2 * np.pi * pitch * (1600 * since - 1500 * since**2)) * held,
        "quiet": np.zeros(len(time)),
    }[name]
    room = random.uniform(0.002, 0.02) * random.standard_normal(len(time))
    return random.uniform(0.05, 0.25) * wave + room


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--takes", type=int, default=20, help="of each class")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    random = np.random.default_rng(arguments.seed)
    for name in ("clap", "knock", "rising", "falling", "quiet"):
        (arguments.folder / name).mkdir(parents=True, exist_ok=True)
        for take in range(1, arguments.takes + 1):
            soundfile.write(arguments.folder / name / f"{take:02}.wav", sound(name, random), RATE)


if __name__ == "__main__":
    main()
