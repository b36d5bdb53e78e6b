"""Saving text tables, and asking what firth makes of them."""

import csv
from pathlib import Path

import numpy as np
import pytest
from support import as_json

RECORDINGS = Path(__file__).resolve().parents[3] / "shared/recordings"


def recording(name):
    if not (RECORDINGS / name).exists():
        pytest.skip(f"the public recordings are not in {RECORDINGS}")
    return RECORDINGS / name


def saved(text, name="in.csv"):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def rows_of(name, **options):
    with Path(name).open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file, **options))


def channels_of(name, *options):
    return as_json("info", name, *options)["channels"]


def events_of(name):
    return [(round(each["onset"], 6), each["text"]) for each in as_json("info", name)["events"]]


def timing_of(name, *options):
    """The rate, and the first frame and the onset of each segment."""
    info = as_json("info", name, *options)
    segments = np.array([[each["first_record"], each["onset"]] for each in info["segments"]])
    return info["channels"][0]["rate"], segments[:, 0].tolist(), segments[:, 1]
