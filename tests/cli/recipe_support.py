"""Finding the commands in the docs, and running them."""

import os
import re
import subprocess

import mne
from support import FIRTH, ROOT


def sections(page):
    """The text of a page under each heading, and before the first under ""."""
    text = (ROOT / "docs" / page).read_text("utf-8")
    opening, *rest = re.split(r"^## (.*)\n", text, flags=re.M)
    return {"": opening, **dict(zip(rest[::2], rest[1::2], strict=True))}


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, flags=re.M | re.S)


def shell(script, folder, warning=None):
    """It must succeed, with no warning but one that has these words."""
    environment = {**os.environ, "PATH": f"{FIRTH.parent}{os.pathsep}{os.environ['PATH']}"}
    result = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", script],
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    warnings = [line for line in result.stderr.splitlines() if "warning" in line]
    assert not [line for line in warnings if not warning or warning not in line], warnings
    return result.stdout


def recipes():
    """The sections of the guides that have commands."""
    found = sections("eeg.md") | sections("neuropixels.md") | sections("live.md")
    return {title: text for title, text in found.items() if blocks(text, "sh")}


def follow(recipe, folder, preamble="", warning=None):
    shell(preamble + "".join(blocks(recipes()[recipe], "sh")), folder, warning)


def mne_taps(*arguments, **options):
    return mne.filter.create_filter(None, *arguments, verbose="error", **options)
