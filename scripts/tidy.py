"""Runs clang-tidy over all the C++, and remembers which translation units passed.

The arguments are build folders, whose compile commands are used. A later folder adds only the
units with a file that no earlier one has: the Windows build, and one that lacks libraries.
"""

import argparse
import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FOLDERS = ("include", "src", "tests", "bench", "examples")
CLANG_TIDY = (
    # From version 22 on it leaves the system's headers alone, which halves its time.
    "clang-tidy-22" if shutil.which("clang-tidy-22") else "clang-tidy-19",
    "--quiet",
    f"--config-file={ROOT / '.clang-tidy'}",
    # A unity build includes its .cpp files, so they count as headers.
    f"--header-filter=^{re.escape(str(ROOT))}/({'|'.join(FOLDERS)})/",
    # Highway would have every kernel parsed once for each instruction set.
    "--extra-arg=-DHWY_COMPILE_ONLY_STATIC",
    # MinGW's headers and Clang's both define this intrinsic.
    "--extra-arg=-D__INTRINSIC_DEFINED___cpuidex",
    # Warnings are the compiler's business.
    "--extra-arg=-Wno-everything",
)


@dataclass(frozen=True)
class Unit:
    build: Path
    file: Path
    command: str

    def sources(self) -> set[Path]:
        """The .cpp files that this unit stands for."""
        if self.file.parent.name != "Unity":
            return {self.file}
        return {Path(name) for name in re.findall(r'#include "(.+)"', self.file.read_text())}

    def fingerprint(self) -> str:
        """Changes with the command and with any file that the unit reads, but not with the folder
        that the clone is in."""
        words = shlex.split(self.command)
        del words[words.index("-o") : words.index("-o") + 2]
        rule = subprocess.run([*words, "-M"], cwd=self.build, capture_output=True, text=True).stdout
        files = [str(ROOT / ".clang-tidy"), *shlex.split(rule.replace("\\\n", " "))[1:]]
        texts = [word.encode() for word in (*CLANG_TIDY, self.command, *files)]
        texts += [(self.build / name).read_bytes() for name in files]
        whole = b"\0".join(texts)
        for root in (re.escape(str(ROOT)), str(ROOT)):
            whole = whole.replace(root.encode(), b"")
        return hashlib.sha256(whole).hexdigest()


def read_units(build: Path) -> list[Unit]:
    entries = json.loads((build / "compile_commands.json").read_text())
    return [Unit(build, Path(entry["file"]).resolve(), entry["command"]) for entry in entries]


def embed_kernels(build: Path) -> None:
    """Makes the only headers that the build generates. Ninja would first build the libraries."""

    def ninja(*arguments: str) -> str:
        return subprocess.check_output(["ninja", *arguments], cwd=build, text=True)

    for header in re.findall(r"^([^/].*\.cl\.hpp):", ninja("-t", "targets", "all"), re.MULTILINE):
        if "no work to do" not in ninja("-n", header):
            subprocess.run(ninja("-t", "commands", "-s", header), shell=True, cwd=build, check=True)


def check(passes: Path, unit: Unit) -> bool:
    passed = passes / unit.fingerprint()
    if passed.exists():
        return True
    command = [*CLANG_TIDY, "-p", str(unit.build), str(unit.file)]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
        return False
    passed.touch()
    return True


def main(builds: list[Path], passes: Path) -> int:
    unchecked = {path for folder in FOLDERS for path in (ROOT / folder).rglob("*.cpp")}
    units = []
    for build in builds:
        embed_kernels(build)
        for unit in read_units(build):
            if sources := {source.resolve() for source in unit.sources()} & unchecked:
                units.append(unit)
                unchecked -= sources
    for path in sorted(unchecked):
        print(f"{path.relative_to(ROOT)}: no target compiles this file")

    passes.mkdir(parents=True, exist_ok=True)
    units.sort(key=lambda unit: len(unit.sources()), reverse=True)  # The long ones start first.
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failures = list(pool.map(partial(check, passes), units)).count(False)
    print(f"clang-tidy: {len(units)} translation units, {failures} with findings")
    return 1 if failures or unchecked else 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("builds", nargs="+", type=Path, metavar="BUILD")
    parser.add_argument("--passes", required=True, type=Path, help="where passes are remembered")
    arguments = parser.parse_args()
    sys.exit(main([build.resolve() for build in arguments.builds], arguments.passes))
