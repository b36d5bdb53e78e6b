"""firth.mne, against Raw.filter()."""

import numpy as np
import pytest
from module_support import assert_close, noise

mne = pytest.importorskip("mne")

import firth.mne  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning", "error::firth.FirthWarning")


@pytest.fixture
def raw():
    """Three runs joined, the last shorter than the taps, with a gap and a bad channel."""
    types = ["eeg", "eeg", "stim", "eeg", "eog", "mag", "misc"]
    info = mne.create_info([f"{kind}{i}" for i, kind in enumerate(types)], 250, types)
    info["bads"] = ["eeg1"]
    runs = [
        mne.io.RawArray(noise((7, frames), seed=frames) + 300, info, first_samp=77, verbose=False)
        for frames in (4000, 2500, 60)
    ]
    runs[0].annotations.append([5, 9], [1, 1], ["BAD_ACQ_SKIP", "BAD_blink"])
    return mne.concatenate_raws(runs, verbose=False)


@pytest.mark.parametrize(
    ("band", "options"),
    [
        ((1, 40), {}),
        ((None, 30), {"pad": "edge"}),
        ((2, None), {"pad": "edge"}),
        ((2, None), {"pad": "constant", "fir_window": "blackman"}),
        ((60, 40), {"l_trans_bandwidth": 2, "h_trans_bandwidth": 2}),
        ((None, None), {}),
        ((1, 40), {"picks": ["eeg3", "eeg0", "eog4"]}),
        ((1, 40), {"picks": "all", "skip_by_annotation": "bad"}),
        ((1, 40), {"skip_by_annotation": (), "filter_length": "5s", "fir_design": "firwin2"}),
        ((4, 40), {"phase": "zero-double"}),
        ((4, 40), {"phase": "minimum", "pad": "reflect"}),
        ((4, 40), {"phase": "minimum-half"}),
    ],
)
def test_samples_and_info_are_those_of_mne(raw, band, options):
    before, theirs = raw.get_data(), raw.copy().filter(*band, **options)
    assert firth.mne.filter(raw, *band, **options) is raw

    assert_close(raw.get_data(), theirs.get_data(), scale=300)
    untouched = theirs.get_data() == before
    assert untouched.any()
    np.testing.assert_allclose(raw.get_data()[untouched], before[untouched], rtol=1e-13)
    assert mne.utils.object_diff(raw.info, theirs.info) == ""


def test_a_device_can_be_named(raw, opencl):
    theirs = raw.set_annotations(None).copy().filter(4, 40)
    with pytest.raises(firth.DeviceError):
        firth.mne.filter(raw, 4, 40, device="abacus")
    assert raw.info["highpass"] == 0
    assert_close(firth.mne.filter(raw, 4, 40, device=opencl).get_data(), theirs.get_data())


def test_what_cannot_be_filtered_is_refused(raw, tmp_path):
    raw.save(tmp_path / "raw.fif")
    with pytest.raises(RuntimeError, match="load_data"):
        firth.mne.filter(mne.io.read_raw(tmp_path / "raw.fif"), 1, 40)
    with pytest.raises(TypeError, match="not ndarray"):
        firth.mne.filter(raw.get_data(), 1, 40)
    with pytest.raises(ValueError, match="not 'wrap'"):
        firth.mne.filter(raw, 1, 40, pad="wrap")
