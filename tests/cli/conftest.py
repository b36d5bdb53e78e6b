import os
import signal

import pytest

# A shell's background job ignores Ctrl-C, and firth would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """An empty folder, made the current one."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(params=["cpu", "opencl"])
def device(request):
    """Each back end. FIRTH_TEST_DEVICE names the OpenCL device."""
    return "cpu" if request.param == "cpu" else os.environ.get("FIRTH_TEST_DEVICE", "opencl")
