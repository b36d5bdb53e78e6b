"""These tests run on whichever `firth` imports: an installed wheel, or PYTHONPATH=BUILD/python."""

import os

import pytest
from hypothesis import HealthCheck, settings

# Every run tries the same examples. `--hypothesis-profile=thorough` tries many new ones.
common = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("repeatable", derandomize=True, max_examples=150, **common)
settings.register_profile("thorough", max_examples=3000, **common)
settings.load_profile("repeatable")


@pytest.fixture
def opencl():
    """The OpenCL device that FIRTH_TEST_DEVICE names, or else the best one."""
    return os.environ.get("FIRTH_TEST_DEVICE", "opencl")


@pytest.fixture(params=["cpu", "opencl"])
def device(request, opencl):
    return "cpu" if request.param == "cpu" else opencl
