"""The manual as a whole: its links, its options, its headers, and the jobs of two pages."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import mne
import pytest
from recipe_support import blocks, sections, shell
from support import FIRTH, ROOT, Signal, noise, relative_error, write_edf

pytestmark = pytest.mark.usefixtures("workspace")

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor of each link within the project."""
    for target in re.findall(r"\]\(([^):]+)\)", prose(page)):
        name, _, anchor = target.partition("#")
        yield (page.parent / name).resolve() if name else page, anchor


def test_every_link_leads_somewhere():
    broken = [
        (page.name, file.name, anchor)
        for page in PAGES
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_the_readme_links_to_every_page():
    assert set(PAGES[1:]) - {file for file, _ in links(PAGES[0])} == set()


def test_the_page_of_options_is_current():
    script = [sys.executable, ROOT / "scripts/write_options.py", FIRTH]
    page = subprocess.run(script, capture_output=True, check=True, text=True).stdout
    assert page == (ROOT / "docs/options.md").read_text("utf-8")
    listed = subprocess.run([FIRTH, "filter", "--help"], capture_output=True, text=True).stdout
    options = set(re.findall(r"^  (--[a-z-]+)", listed, re.M)) - {"--json", "--quiet"}
    assert set(re.findall(r"^\| `(--[a-z-]+)", page, re.M)) == options


def test_every_installed_header_is_in_the_manual():
    named = re.findall(r"`(\w+\.hpp)`", sections("cpp.md")["Headers"])
    kept_back = re.findall(r"PATTERN (\S+) EXCLUDE", (ROOT / "cmake/install.cmake").read_text())
    headers = {file.name for file in (ROOT / "include/firth").glob("*.hpp")}
    assert set(named) == headers - set(kept_back)


def test_the_job_of_the_readme_equals_mne(workspace):
    source = ROOT.parent / "shared/recordings/eeglab"
    if not source.exists():
        pytest.skip(f"{source} is absent")
    for file in source.glob("eeglab_data.*"):
        shutil.copy(file, workspace)
    shell(blocks(PAGES[0].read_text("utf-8"), "sh")[1], workspace, warning="but not 'position'")

    theirs = mne.io.read_raw_eeglab("eeglab_data.set", eog=["EOG1", "EOG2"], preload=True)
    theirs.filter(1, 40, picks="all").set_eeg_reference("average")
    assert relative_error(mne.io.read_raw_fif("clean_raw.fif").get_data(), theirs.get_data()) < 1e-5
    assert "Methods" in Path("clean.html").read_text("utf-8")


def test_the_job_of_the_guide_to_studies_mirrors_the_tree(workspace):
    for number, name in enumerate(["a", "b"]):
        Path("raw", name).mkdir(parents=True)
        write_edf(f"raw/{name}/rest.edf", [Signal("Cz", noise(2560, seed=number))], 10)
    shell(blocks(sections("studies.md")[""], "sh")[0], workspace)
    for name in "ab":
        assert Path(f"clean/{name}/rest.edf").exists()
        assert Path(f"converted/{name}/rest.vhdr").exists()
    assert Path("study.html").exists()
