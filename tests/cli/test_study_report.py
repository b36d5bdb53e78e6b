"""firth filter --out-dir --report."""

from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest
from support import Signal, filter_file, noise, refused, run, snapshot, write_edf

pytestmark = pytest.mark.usefixtures("workspace")

JOB = ["--out-dir", "out", "raw", "--band", 2, 30, "--report", "study.html"]
COLUMNS = ["number", "name", "length", "rate", "channels", "bad", "hz", "mains before"]
COLUMNS += ["mains after", "drift before", "drift after", "warnings"]


class Page(HTMLParser):
    """The rows of the table of recordings, each with its text by column, its marks and its link."""

    def __init__(self, path="study.html"):
        super().__init__()
        self.tags, self.rows, self.row = set(), [], None
        self.feed(Path(path).read_text())

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        self.tags.add(tag)
        if tag == "tr" and "id" in given:
            self.row, self.columns = {"marked": []}, iter(COLUMNS)
            self.rows.append(self.row)
        elif self.row and tag == "td":
            self.column = next(self.columns)
            self.row[self.column] = ""
            if "outlier" in given.get("class", ""):
                self.row["marked"].append(self.column)
        elif self.row and tag == "a":
            self.row["link"] = Path(unquote(given["href"]))

    def handle_endtag(self, tag):
        if tag == "tr":
            self.row = None

    def handle_data(self, data):
        if self.row:
            self.row[self.column] += data


def write(path, mains=20, hz=50, drift=100, seconds=40, rate=250, label="Fz"):
    """The amplitudes are in uV, and a count is 0.1 uV."""
    t = np.arange(seconds * rate) / rate
    x = 3000 + 10 * (mains * np.sin(2 * np.pi * hz * t) + drift * np.sin(2 * np.pi * t / 18))
    channels = [Signal(name, x + noise(len(t), scale=20)) for name in (label, "Cz", "Pz")]
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    write_edf(path, channels, seconds)


def test_the_figures_are_those_of_the_signals():
    write("raw/a.edf", mains=20, hz=60, drift=100)
    filter_file(*JOB, "--bad", "Cz")
    (row,) = Page().rows
    assert [row[x] for x in COLUMNS[:7]] == ["1", "a.edf", "0:40", "250", "3", "Cz", "60"]
    assert float(row["mains before"]) == pytest.approx(20 / np.sqrt(2), rel=0.01)
    assert float(row["drift before"]) == pytest.approx(100 / np.sqrt(2), rel=0.01)
    assert float(row["mains after"]) < 0.1 and float(row["drift after"]) < 1


def test_outliers_are_marked_and_each_row_links_to_its_own_page():
    odd = {1: {"mains": 300}, 3: {"drift": 900}, 4: {"seconds": 20}, 6: {"rate": 200}}
    for index in range(9):
        write(f"raw/Smith{index}/rec.edf", **{"mains": 20 + index, **odd.get(index, {})})
    filter_file(*JOB)
    rows = Page().rows
    marked = {i: row["marked"][0] for i, row in enumerate(rows) if row["marked"]}
    assert marked == {1: "mains before", 3: "drift before", 4: "length", 6: "rate"}
    assert len({row["link"] for row in rows}) == 9
    assert ["200 Hz" in row["link"].read_text() for row in rows] == [i == 6 for i in range(9)]
    pages = snapshot("study_pages") | {"": Path("study.html").read_bytes()}
    assert not any("Smith" in str(name) or b"Smith" in text for name, text in pages.items())


def test_users_text_stays_text_and_a_failure_has_its_row():
    name = "<script>a#b?%41&'\".edf"
    write(f"raw/Smith/{name}", label="<img src=x>")
    Path("raw/Smith/<u>.edf").write_text("damaged")
    assert run("filter", *JOB, "--bad", "<img src=x>").returncode == 1
    page = Page()
    good, failed = page.rows
    assert (good["name"], good["bad"]) == (name, "<img src=x>") and good["link"].exists()
    assert failed["name"] == "<u>.edf" and failed["length"].startswith("Failed")
    assert not page.tags & {"script", "img", "u"} and "Smith" not in Path("study.html").read_text()


def test_a_resumed_study_has_the_report_of_a_whole_one():
    write("raw/a.edf", seconds=1)  # It is shorter than the filter, which is a warning.
    filter_file(*JOB)
    write("raw/b.edf")
    refused(*JOB, saying="study.html: already exists")
    assert filter_file(*JOB, "--skip-existing")["skipped"] == 1
    resumed = Path("study.html").read_text()
    assert "shorter" in Page().rows[0]["warnings"] or "longer" in Page().rows[0]["warnings"]
    filter_file(*JOB, "--force")
    assert Path("study.html").read_text() == resumed


def test_the_report_is_as_private_as_the_most_private_recording():
    write("raw/a.edf")
    write("raw/b.edf")
    Path("raw/b.edf").chmod(0o600)
    filter_file(*JOB)
    assert Path("study.html").stat().st_mode & 0o077 == 0
    refused(*JOB[:-1], "raw/a.edf", "--force", saying="never replaced")
