"""`hamboost record`, with a pseudo-terminal for a board."""

import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

from hamboost.data.load.for_training import load_for_training

tty = pytest.importorskip("tty")
SAMPLES = np.random.default_rng(0).integers(-999, 999, (60, 3)) / 8
FORMS = {
    "plain": "{},{},{}\r\n",
    "tabs": "{}\t{}\t{}\n",
    "plotter": "x:{},y:{},z:{}\n",
    "teleplot": ">x:{}\n>y:{}\n>z:{}\n",
    "tuple": "({}, {}, {})\n",
}


@pytest.fixture
def board(monkeypatch):
    """Gives a port that prints this text once it is open, and is then unplugged or stays silent."""
    ends = os.openpty()
    tty.setraw(ends[1])
    is_open = threading.Event()
    monkeypatch.setattr("serial.Serial._reset_input_buffer", lambda _: is_open.set())

    def start(text, unplug=False, pause=0.0):
        def talk():
            is_open.wait(5)
            for line in text.splitlines(keepends=True):
                os.write(ends[0], line.encode())
                time.sleep(pause)
            if unplug:
                time.sleep(0.5)
                os.close(ends[0])

        threading.Thread(target=talk, daemon=True).start()
        return os.ttyname(ends[1])

    return start


def printed(samples, form="plain"):
    return "".join(FORMS[form].format(*sample) for sample in samples)


def takes_in(folder):
    return load_for_training([folder], label=[], window="whole", may_be_one_class=True).X


@pytest.mark.parametrize("form", FORMS)
def test_takes_of_a_set_length_are_what_train_reads(form, board, hamboost):
    text = (
        "7.5\nIMU 2 ready\n"
        + printed(SAMPLES[:30], form)
        + "1.5,\ufffd\n"
        + printed(SAMPLES[30:], form)
    )
    said = hamboost(f"record {board(text)} --label wave -o takes --samples 20 --takes 3")
    assert "Saved 3 takes" in said and "1 line dropped" in said
    assert np.array_equal(takes_in("takes"), SAMPLES.reshape(3, 20, 3))


def test_an_unplugged_cable_loses_nothing_and_no_take_is_replaced(board, hamboost, write):
    write({"takes/wave/001.csv": "mine"})
    text = (
        "x,y,z\n"
        + printed(SAMPLES[:25])
        + "\n"
        + printed(SAMPLES[25:40])
        + "-,-,-\n"
        + printed(SAMPLES[40:])
    )
    assert "lost the connection" in hamboost(
        f"record {board(text, unplug=True)} --label wave -o takes", status=2
    )
    mine, *others = sorted(Path("takes/wave").iterdir())
    assert mine.read_text() == "mine" and all(
        each.read_text().startswith("x,y,z\n") for each in others
    )
    mine.unlink()
    assert [len(take) for take in takes_in("takes")] == [25, 15, 20]


def test_the_rate_is_measured(board, hamboost):
    said = hamboost(
        f"record {board(printed(SAMPLES), pause=0.02)} --label a -o takes --seconds 0.3 --takes 2"
    )
    assert 10 < float(said.split(" samples a second")[0].split()[-1]) <= 55


def test_ctrl_c_keeps_the_take(tmp_path):
    board, port = os.openpty()
    tty.setraw(port)
    command = [
        sys.executable,
        "-m",
        "hamboost",
        "record",
        os.ttyname(port),
        "--label",
        "a",
        "-o",
        tmp_path,
    ]
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    while not list(tmp_path.glob("a/*.csv")):
        assert process.poll() is None
        os.write(board, printed(SAMPLES[:30]).encode() + b"\n")
        time.sleep(0.3)
    time.sleep(0.3)
    os.write(board, printed(SAMPLES[:7]).encode())
    time.sleep(0.5)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 0
    assert len(max(tmp_path.glob("a/*.csv")).read_text().splitlines()) == 7


def test_what_is_wrong_is_named(board, hamboost):
    assert "It last said 'hello'" in hamboost(
        f"record {board('hello' + chr(10))} --label a -o t --timeout 1.5", status=2
    )
    assert "cannot open" in hamboost("record no-such-port --label a -o t", status=2)
    assert "cannot name a folder" in hamboost("record no-such-port --label ../a -o t", status=2)
    assert not Path("t").exists()
