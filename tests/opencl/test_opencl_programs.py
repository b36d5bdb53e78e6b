"""`firth devices`, `firth doctor` and the examples, each run as its own process."""

import json
import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("FIRTH_BIN", ROOT / "build/release/bin/firth")).resolve().parent
DEVICE = os.environ.get("FIRTH_TEST_DEVICE", "opencl")
SYSTEM_VENDORS = Path("/etc/OpenCL/vendors")


def run(program, *arguments, cwd=None, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    command = [BIN / program, *arguments]
    return subprocess.run(
        command, env=environment, cwd=cwd, capture_output=True, text=True, timeout=300, check=False
    )


def firth_json(*arguments, **variables):
    return json.loads(run("firth", *arguments, "--json", **variables).stdout)


def findings_of(report, code):
    return [finding for finding in report["findings"] if finding["code"] == code]


def vendor_folder(folder, *behaviours):
    """Registers PoCL, and a copy of fake_driver.cpp's library for each behaviour."""
    shutil.copy(SYSTEM_VENDORS / "pocl.icd", folder)
    for words in behaviours:
        library = shutil.copy(BIN / "libfake_driver.so", folder / f"{words}.so")
        (folder / f"{words}.icd").write_text(f"{library}\n")
    return folder


def unregistered_nvidia(folder):
    """An environment in which a driver has NVIDIA's file name, and no vendor file."""
    shutil.copy(BIN / "libfake_driver.so", folder / "libnvidia-opencl.so.1")
    return {"LD_LIBRARY_PATH": f"{folder}:{os.environ.get('LD_LIBRARY_PATH', folder)}"}


def as_firth_names_it(device):
    """A device of `clinfo --json`, in the terms of `firth devices --json`."""
    same = {
        "name": "NAME",
        "vendor": "VENDOR",
        "opencl_version": "VERSION",
        "opencl_c_version": "OPENCL_C_VERSION",
        "compute_units": "MAX_COMPUTE_UNITS",
        "clock_mhz": "MAX_CLOCK_FREQUENCY",
        "global_memory": "GLOBAL_MEM_SIZE",
        "cache_memory": "GLOBAL_MEM_CACHE_SIZE",
        "local_memory": "LOCAL_MEM_SIZE",
        "constant_memory": "MAX_CONSTANT_BUFFER_SIZE",
        "max_allocation": "MAX_MEM_ALLOC_SIZE",
        "unified_memory": "HOST_UNIFIED_MEMORY",
        "max_group_size": "MAX_WORK_GROUP_SIZE",
        "max_group_shape": "MAX_WORK_ITEM_SIZES",
        "max_sub_devices": "PARTITION_MAX_SUB_DEVICES",
        "available": "AVAILABLE",
    }
    fields = {ours: device[f"CL_DEVICE_{theirs}"] for ours, theirs in same.items()} | {
        "driver_version": device["CL_DRIVER_VERSION"],
        "type": device["CL_DEVICE_TYPE"]["type"][0].removeprefix("CL_DEVICE_TYPE_").lower(),
        "slice_alignment": device["CL_DEVICE_MEM_BASE_ADDR_ALIGN"] // 8,
        "float64": "cl_khr_fp64" in device["CL_DEVICE_EXTENSIONS"],
        "extensions": device["CL_DEVICE_EXTENSIONS"].split(),
        "uuid": device.get("CL_DEVICE_UUID_KHR"),
    }
    if bus := device.get("CL_DEVICE_PCI_BUS_INFO_KHR"):
        fields["pci_address"] = re.search(r"\w{4}:\w\w:\w\w\.\w", str(bus))[0]
    return {
        key: value.strip() if isinstance(value, str) else value for key, value in fields.items()
    }


def test_devices_agrees_with_clinfo(monkeypatch):
    monkeypatch.setenv("POCL_MEMORY_LIMIT", "1")  # Or PoCL's figure may follow the free memory.
    theirs = json.loads(subprocess.check_output(["clinfo", "--json"]))
    ours = firth_json("devices")
    registered = {each["name"]: each for each in ours["platforms"] if each["registered"]}
    assert len(registered) == len(theirs["platforms"]) > 0

    for platform, listed in zip(theirs["platforms"], theirs["devices"], strict=True):
        mine = registered[platform["CL_PLATFORM_NAME"]]
        assert mine["vendor"] == platform["CL_PLATFORM_VENDOR"]
        assert mine["version"] == platform["CL_PLATFORM_VERSION"]
        assert mine["extensions"] == platform["CL_PLATFORM_EXTENSIONS"].split()
        devices = [device for device in ours["devices"] if device["platform"] == mine["index"]]
        for device, expected in zip(devices, map(as_firth_names_it, listed["online"]), strict=True):
            assert {key: device[key] for key in expected} == expected


def test_ids_are_the_same_in_every_run_and_differ_between_twins(tmp_path):
    twins = {"OCL_ICD_VENDORS": vendor_folder(tmp_path), "POCL_DEVICES": "pthread pthread"}
    first, second = ([d["id"] for d in firth_json("devices", **twins)["devices"]] for _ in "12")
    assert first == second
    assert len(set(first)) == 2
    assert run("example_add_one", first[1], **twins).stdout.startswith("2 3 4 5 on ")


def test_the_table_shows_each_device_and_verbose_each_property():
    report = firth_json("devices")
    table = run("firth", "devices").stdout
    assert re.search(r"^cpu +- +native ", table, re.MULTILINE)
    verbose = run("firth", "devices", "--verbose").stdout
    for device in report["devices"]:
        assert re.search(rf"^{device['id']} .*{re.escape(device['name'])}", table, re.MULTILINE)
        assert all(f"\n  {key} " in verbose for key in device)


def test_with_no_opencl_the_list_is_empty_and_says_why(tmp_path):
    listing = run("firth", "devices", OCL_ICD_VENDORS=tmp_path)
    assert listing.returncode == 0
    assert "native" in listing.stdout
    assert "no vendor file" in listing.stderr

    doctor = run("firth", "doctor", "--json", OCL_ICD_VENDORS=tmp_path)
    assert doctor.returncode == 1
    assert findings_of(json.loads(doctor.stdout), "no_vendor_file")

    example = run("example_add_one", OCL_ICD_VENDORS=tmp_path)
    assert example.returncode == 1
    assert "no vendor file" in example.stderr


def test_an_unregistered_driver_is_used_and_explained(tmp_path, monkeypatch):
    monkeypatch.delenv("OCL_ICD_VENDORS", raising=False)
    vendors = tmp_path / "vendors"
    vendors.mkdir()
    variables = unregistered_nvidia(tmp_path) | {"OPENCL_VENDOR_PATH": vendor_folder(vendors)}

    def platforms(**more):
        listed = firth_json("devices", **variables, **more)["platforms"]
        return [(platform["name"].split()[0], platform["registered"]) for platform in listed]

    assert platforms() == [("NVIDIA", False), ("Portable", True)]
    (finding,) = findings_of(firth_json("doctor", **variables), "unregistered_driver")
    assert finding["severity"] == "note"
    assert "other programs" in finding["message"]
    assert f"echo libnvidia-opencl.so.1 | sudo tee {vendors}/nvidia.icd" in finding["remedy"]

    assert platforms(OCL_ICD_VENDORS=vendors) == [("Portable", True)]
    (vendors / "nvidia.icd").write_text("libnvidia-opencl.so.1\n")
    assert platforms() == [("NVIDIA", True), ("Portable", True)]


@pytest.mark.parametrize(
    ("behaviour", "code", "words"),
    [
        ("crash", "driver_crashed", "crash.icd) crashed (Killed)"),
        ("exit", "driver_crashed", "exit.icd) crashed (exit status 0)"),
        ("trap", "device_crashed", "Fake Card 9000"),
        ("gpu", "device_failed", "wrong result"),
        ("nodevice", "no_device", '"Fake" has no device'),
    ],
)
def test_doctor_names_a_bad_driver_and_still_checks_the_good_one(tmp_path, behaviour, code, words):
    result = run("firth", "doctor", "--json", OCL_ICD_VENDORS=vendor_folder(tmp_path, behaviour))
    report = json.loads(result.stdout)
    assert (result.returncode, report["ok"]) == (1, False)
    (finding,) = findings_of(report, code)
    assert words in finding["message"]
    (check,) = report["devices"]
    assert check["id"].startswith("pocl-")
    assert check["launch_seconds"] > 0
    assert min(check["upload_bytes_per_second"], check["download_bytes_per_second"]) > 0


def test_doctor_names_a_driver_that_hangs(tmp_path):
    vendors = vendor_folder(tmp_path, "hang")
    variables = {"OCL_ICD_VENDORS": vendors / "hang.icd", "FIRTH_CACHE_DIR": tmp_path / "cache"}
    result = run("firth", "doctor", "--timeout", "0.5", **variables)
    assert not list(tmp_path.glob("cache/verdicts/*"))  # So short a wait shows nothing.
    assert result.returncode == 1
    assert "hang.icd) gave no answer in 0.5 s" in result.stdout
    assert run("firth", "doctor", "--timeout", "0").returncode == 2


def test_eight_processes_share_one_empty_cache(tmp_path):
    def add_one(_):
        return run("example_add_one", DEVICE, FIRTH_CACHE_DIR=tmp_path)

    for _ in ("cold", "warm"):
        with ThreadPoolExecutor(8) as pool:
            results = list(pool.map(add_one, range(8)))
        assert [result.stdout[:11] for result in results] == ["2 3 4 5 on "] * 8
        assert [entry.suffix for entry in (tmp_path / "programs").iterdir()] == [".program"]


def test_add_one_is_ten_lines_and_finds_its_kernel_from_any_folder(tmp_path):
    source = (ROOT / "examples/add_one.cpp").read_text()
    assert len(source[source.index("int main") :].splitlines()[1:-1]) <= 10
    assert run("example_add_one", DEVICE, cwd=tmp_path).stdout.startswith("2 3 4 5 on ")


def test_the_device_list_example():
    listing = run("example_list_devices").stdout
    devices = firth_json("devices")["devices"]
    assert devices
    assert all(f"{device['id']}: {device['name']}" in listing for device in devices)


def test_the_transpose_example():
    result = run("example_transpose", DEVICE)
    assert result.returncode == 0
    assert result.stdout.endswith(", 0 values wrong\n")


def test_the_live_filter_example():
    error = float(re.search(r"within (\S+) counts", run("example_live_filter", "cpu").stdout)[1])
    # A Hamming design is within 53 dB in both bands, on 1000 + 500 counts that were rounded.
    assert 0 < error < 1500 * 10 ** (-53 / 20) + 0.5


def test_the_textbook_example_is_right_on_two_devices():
    lines = run("example_textbook", POCL_DEVICES="pthread basic").stdout.splitlines()
    assert lines[:4] == ["add: 66", "transpose: 64", "stencil: 65", f"multiply: {sum(range(64))}"]


def heat_shares(**variables):
    result = run("example_heat", **variables)
    assert (result.returncode, result.stderr) == (0, "")
    values, *shares = result.stdout.splitlines()
    assert (
        values == "... 56 70 56 ..."
    )  # Four steps of [1 2 1] / 4 give row 8 of Pascal's triangle.
    assert sum(float(share.split("%")[0]) for share in shares) == pytest.approx(100, abs=0.01)
    return shares


def test_the_heat_example_uses_every_device():
    two = {"POCL_DEVICES": "pthread basic"}
    assert len(heat_shares(**two)) == len(firth_json("devices", **two)["devices"])


def test_the_heat_example_spans_platforms():
    simulator = Path("/usr/lib/oclgrind/liboclgrind-rt-icd.so")
    if not simulator.exists():
        pytest.skip("Oclgrind, the second platform, is not installed")
    shares = heat_shares(OCL_ICD_FILENAMES=simulator)
    assert len(shares) >= 2
    assert any("Oclgrind" in share for share in shares)


@pytest.mark.parametrize("way", ["static", "exit", "detached", "joined"])
def test_a_program_ends_cleanly_with_work_in_flight(way, tmp_path):
    result = run("exiting_program", way, POCL_CACHE_DIR=tmp_path, FIRTH_CACHE_DIR=tmp_path)
    assert result.returncode == 0, result.stderr
