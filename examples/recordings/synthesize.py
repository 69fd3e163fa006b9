"""Write synthetic accelerometer recordings: a folder for each activity, and a CSV for each take.

    python examples/recordings/synthesize.py FOLDER [--takes 6] [--seed 0]

They imitate a sensor that reports g at 26 Hz. No real one was involved.
"""

import argparse
from pathlib import Path

import numpy as np

RATE, SECONDS = 26, 20
# Steps a second, and the size of the bounce in g.
ACTIVITIES = {"resting": (0.3, 0.02), "walking": (1.8, 0.3), "running": (2.7, 0.7)}


def record(activity: str, random: np.random.Generator) -> np.ndarray:
    """[samples, 4]: milliseconds, x, y and z. Each take has its own pace, vigour and tilt."""
    pace, bounce = ACTIVITIES[activity] * random.uniform(0.8, 1.25, 2)
    time = np.arange(RATE * SECONDS)[:, None] / RATE
    gravity = random.normal([0, 0, 1], 0.25)
    # The body sways once for every two steps.
    motion = np.sin(2 * np.pi * (pace * time * [1, 0.5, 1] + random.random(3))) * [0.5, 0.3, 1]
    noise = random.normal(0, 0.02 + bounce / 4, motion.shape)
    return np.hstack([1000 * time, gravity / np.linalg.norm(gravity) + bounce * motion + noise])


def main() -> None:
    parser = argparse.ArgumentParser(description="Write synthetic accelerometer recordings.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--takes", type=int, default=6, help="recordings of each activity")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    random = np.random.default_rng(arguments.seed)
    for activity in ACTIVITIES:
        (arguments.folder / activity).mkdir(parents=True, exist_ok=True)
        for take in range(1, arguments.takes + 1):
            path = arguments.folder / activity / f"{take:02}.csv"
            samples = record(activity, random)
            np.savetxt(path, samples, "%.0f,%.3f,%.3f,%.3f", header="timestamp,x,y,z", comments="")


if __name__ == "__main__":
    main()
