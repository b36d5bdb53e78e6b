"""A fork while other threads are inside the matio library."""

import os
import signal
import threading

import pytest
from scipy import io

import firth


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_child_reads_a_mat_file_while_its_parent_does(tmp_path):
    path = tmp_path / "taps.mat"
    io.savemat(path, {"h": [0.25, 0.5, 0.25]})
    try:
        firth.read_taps(path)
    except firth.FileError as error:
        if "FIRTH_WITH_MATIO" not in str(error):
            raise
        pytest.skip("built without matio")
    done = threading.Event()

    def keep_reading():
        while not done.is_set():
            firth.read_taps(path)

    threads = [threading.Thread(target=keep_reading) for _ in range(2)]
    for thread in threads:
        thread.start()
    try:
        for _ in range(20):
            if (child := os.fork()) == 0:
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                signal.alarm(20)
                try:
                    os._exit(int(firth.read_taps(path)[1] != 0.5))
                finally:
                    os._exit(1)
            assert os.waitpid(child, 0)[1] == 0
    finally:
        done.set()
        for thread in threads:
            thread.join()
