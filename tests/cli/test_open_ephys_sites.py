"""The positions in an Open Ephys settings.xml, against probeinterface."""

import json
import shutil
from pathlib import Path

import numpy as np
import probeinterface
import pytest
from recorder_support import info, recording, require
from support import as_json, assert_within, corpus, noise, warned

pytestmark = pytest.mark.usefixtures("workspace")


def make_recording(name, structure):
    require("pugixml", recording("xdf/minimal.xdf"))
    stream = json.loads(structure.read_text())["continuous"][0]
    folder = Path("in/experiment1/recording1/continuous", stream["folder_name"])
    folder.mkdir(parents=True)
    noise(10, stream["num_channels"]).tofile(folder / "continuous.dat")
    shutil.copyfile(structure, folder.parents[1] / "structure.oebin")
    shutil.copyfile(recording(f"openephys/{name}/settings.xml"), "in/settings.xml")
    return folder / "continuous.dat"


@pytest.mark.parametrize(("name", "find"), [("NP1", corpus), ("NP2_4shank", recording)])
def test_positions(name, find):
    samples = make_recording(name, find(f"openephys/{name}/structure.oebin"))
    as_json("convert", samples, "out.npy", "--save-probe", "probe.json")
    (ours,) = probeinterface.read_probeinterface("probe.json").probes
    theirs = probeinterface.read_openephys_neuropixels("in/settings.xml")
    shift = ours.contact_positions - theirs.contact_positions  # They measure from the first site.
    assert_within(shift, np.tile(shift[0], (384, 1)), 1e-9)
    assert len(set(ours.shank_ids)) == theirs.get_shank_count()


def test_damaged_settings_only_lose_the_positions():
    samples = make_recording("NP1", corpus("openephys/NP1/structure.oebin"))
    Path("in/settings.xml").write_bytes(Path("in/settings.xml").read_bytes()[:9000])
    assert warned(info(samples), "settings.xml: is damaged", "no positions")
