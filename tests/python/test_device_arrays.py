"""firth.DeviceArray as a container. What runs on one is in test_resident.py."""

import copy
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from module_support import assert_close, expected, noise, run_python, symmetric_taps

import firth

SHAPES = arrays.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=4)
TYPES = st.sampled_from(["u1", "i2", "f4", "f8", "c16", "i2,f4"])


def numbered(shape, dtype="f4"):
    return np.arange(np.prod(shape, dtype=int)).astype(dtype).reshape(shape)


def assert_same(array, values):
    assert (array.shape, array.dtype) == (values.shape, values.dtype)
    np.testing.assert_array_equal(array.numpy(), values, strict=True)


@given(SHAPES, TYPES, st.data())
def test_views_are_those_of_numpy(opencl, shape, dtype, data):
    x = numbered(shape, dtype)
    there = firth.to_device(x, opencl)
    order = data.draw(st.permutations(range(x.ndim)))
    x, there = x.transpose(order), there.transpose(order)
    index = data.draw(arrays.basic_indices(x.shape, allow_newaxis=True))
    x, there = np.asarray(x[index]), there[index]
    assert_same(there, x)
    assert_same(there.copy(), x)
    assert_same(firth.to_device(x, opencl), x)
    for new in ((x.size,), x.shape[::-1], (1, *x.shape[1:], *x.shape[:1])):
        assert_same(there.reshape(new), x.reshape(new))


@given(SHAPES, st.data())
def test_assigning_to_a_slice_changes_the_array(opencl, shape, data):
    x = numbered(shape)
    there = firth.to_device(x, opencl)
    index = data.draw(arrays.basic_indices(shape))
    for values in (-1, -numbered(np.shape(x[index]))):
        x[index] = there[index] = values
        assert_same(there, x)


def test_overlapping_slices_are_assigned_as_if_copied(opencl):
    x = numbered((5000,))
    there = firth.to_device(x, opencl)
    x[1:], there[1:] = x[:-1], there[:-1]
    assert_same(there, x)


def test_it_knows_its_device_however_that_was_named(opencl):
    x = firth.to_device(numbered((2, 3)), opencl)
    assert x.device in firth.devices()
    assert firth.to_device(x, x.device) is x and firth.to_device(x, x.device.id) is x
    assert repr(x) == f"<firth.DeviceArray: (2, 3) float32 on {x.device.name} ({x.device.id})>"


def test_a_slice_keeps_its_memory_from_new_arrays(opencl):
    row = firth.to_device(numbered((2, 3)), opencl)[1]
    other = firth.to_device(np.zeros((2, 3), "f4"), opencl)
    assert_same(row, numbered((2, 3))[1])
    copy.deepcopy(other)[:] = 1
    assert not other.numpy().any()


def test_pinned_arrays_go_both_ways(opencl):
    x, y = (firth.pinned_empty((3, 1000), "float32", opencl) for _ in "xy")
    x[:] = noise(x.shape)
    assert firth.to_device(x, opencl).numpy(out=y) is y
    np.testing.assert_array_equal(x, y)
    taps = symmetric_taps(31)
    assert_close(firth.filter(x, taps, out=y, device=opencl), expected(x, taps))
    assert firth.pinned_empty((0, 2), "int16", opencl).shape == (0, 2)


def test_mistakes_are_named(opencl):
    x = firth.to_device(numbered((2, 3)), opencl)
    with pytest.raises(TypeError, match=r"numpy\(\) copies it to the host"):
        np.asarray(x)
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(x)
    with pytest.raises(ValueError, match="'cpu' is not one OpenCL device"):
        firth.to_device([1.0], "cpu")
    with pytest.raises(firth.DeviceError, match="no OpenCL device matches"):
        firth.to_device([1.0], "no such device")
    with pytest.raises(TypeError, match="numbers and structs of them, not <U1"):
        firth.to_device(["a"], opencl)
    with pytest.raises(MemoryError):
        firth.DeviceArray(2**50, "float32", opencl)
    for index in (2, (0, 0, 0), [0, 1], True):
        with pytest.raises(IndexError):
            x[index]
    with pytest.raises(ValueError, match=r"6 values cannot have the shape \(4, -1\)"):
        x.reshape(4, -1)
    with pytest.raises(ValueError, match=r"shape \(2, 3\) do not fit the shape \(3,\)"):
        x[0] = x
    with pytest.raises(ValueError, match=r"float32 with shape \(2, 3\)"):
        x.numpy(out=np.empty((2, 3)))


def test_mixing_two_devices_names_both():
    script = """
        import os
        os.environ["POCL_DEVICES"] = "pthread pthread"
        import numpy as np, pytest, firth

        found = [each for each in firth.devices() if each.type != "native"]
        if len(found) > 1:
            x, y = (firth.to_device(np.ones(9), device) for device in found[:2])
            for mix in (
                lambda: firth.filter(x, [1.0], out=y),
                lambda: firth.filter(x, [1.0], device=y.device.id),
                lambda: x.__setitem__(..., y),
            ):
                with pytest.raises(ValueError, match=f"{y.device.id}.*{x.device.id}"):
                    mix()
            print(firth.to_device(x, y.device).device == y.device)
    """
    if not (printed := run_python(script)):
        pytest.skip("there is only one OpenCL device")
    assert printed == "True"
