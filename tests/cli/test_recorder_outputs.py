"""The start times of recorders' own formats, as they reach an output."""

from datetime import UTC, datetime

import bioread
import mne
import pytest
from recorder_support import recording, require
from support import as_json

pytestmark = pytest.mark.usefixtures("workspace")


def converted(path, out, *options):
    as_json("convert", path, out, *options)
    return mne.io.read_raw(out, preload=True, verbose="error")


def test_the_start_of_an_xdf_recording():
    path = recording("xdf/empty_streams.xdf")
    require("pugixml", path)
    assert b"<datetime>2025-01-31T00:21:17+0000<" in path.read_bytes()
    start = converted(path, "out.vhdr").info["meas_date"]
    assert start == datetime(2025, 1, 31, 0, 21, 17, tzinfo=UTC)


def test_the_start_of_a_biopac_recording():
    path = recording("biopac/nojournal-5.0.1.acq")
    start = converted(path, "out.vhdr", "--stream", "1000Hz").info["meas_date"]
    assert start == bioread.read(str(path)).earliest_marker_created_at
