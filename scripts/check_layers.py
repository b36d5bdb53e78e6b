"""Checks that each layer includes only what it may use. docs/architecture.md gives the reasons."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# The layers whose headers, private and public, each layer may include besides its own.
USES: dict[str, set[str]] = {
    "base": set(),
    "opencl": {"base"},
    "schedule": {"base", "opencl"},
    "dsp": {"base", "opencl", "schedule"},
    "ml": {"base", "opencl", "schedule"},
    "formats": {"base"},
    "pipeline": {"base", "schedule", "dsp", "formats"},
}

# These see firth as its users do: every public header, and no layer's private ones.
FRONT_ENDS = {"cli", "python", "examples"}

# The layer of each file or folder in include/firth/.
PUBLIC_HEADERS: dict[str, set[str]] = {
    "base": {
        "array.hpp",
        "error.hpp",
        "placement.hpp",
        "taps.hpp",
        "terminal.hpp",
        "version.hpp",
        "view.hpp",
    },
    "opencl": {"device_view.hpp", "opencl", "opencl.hpp"},
    "schedule": {"split_kernel.hpp"},
    "dsp": {
        "aliasing.hpp",
        "design.hpp",
        "fir.hpp",
        "reference.hpp",
        "response.hpp",
        "trigger.hpp",
    },
    "ml": {"model.hpp", "tensor.hpp"},
    "formats": {"array_file.hpp", "recording.hpp", "taps_file.hpp"},
    "pipeline": {"design_files.hpp", "filter_file.hpp", "filter_files.hpp"},
}

OS_FOLDER = "src/base/os/"
OS_HEADER = re.compile(
    r"(sys|linux|mach)/.*|(dirent|dlfcn|fcntl|io|poll|pthread|sched|signal|spawn|unistd|windows)\.h"
)
INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^>"]+)[>"]')


def public_layer(name: str) -> str | None:
    """The layer of "firth/<name>"."""
    entry = name.split("/")[0]
    return next((layer for layer, entries in PUBLIC_HEADERS.items() if entry in entries), None)


def layer_of(file: str) -> str | None:
    if file.startswith("include/firth/"):
        return public_layer(file.removeprefix("include/firth/"))
    folder = file.removeprefix("src/").split("/")[0]
    return folder if folder in USES or folder in FRONT_ENDS else None


def objection(file: str, layer: str, header: str) -> str | None:
    """Why `file`, of `layer`, may not include `header`; None if it may."""
    folder, _, rest = header.partition("/")
    if ".." in header.split("/"):
        return "name headers from src/ or include/"
    if OS_HEADER.fullmatch(header) and not file.startswith(OS_FOLDER):
        return f"operating-system calls belong in {OS_FOLDER}"
    if folder == "firth":
        used = None if layer in FRONT_ENDS else public_layer(rest)
    elif folder in USES or folder in FRONT_ENDS:
        if file.startswith("include/"):
            return "a public header may not include a private one"
        used = folder
    else:
        return None
    if used in (None, layer) or used in USES.get(layer, ()):
        return None
    return f"{layer} may not use {'the private headers of ' * (layer in FRONT_ENDS)}{used}"


def violations(root: Path) -> Iterator[str]:
    paths = (path for top in ("include", "src", "examples") for path in (root / top).rglob("*"))
    for path in sorted(path for path in paths if path.suffix in {".cpp", ".hpp", ".h"}):
        file = path.relative_to(root).as_posix()
        layer = layer_of(file)
        if layer is None:
            yield f"{file}: belongs to no layer; add it to the tables in scripts/check_layers.py"
            continue
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), start=1):
            if (match := INCLUDE.match(line)) and (reason := objection(file, layer, match[1])):
                yield f"{file}:{number}: includes {match[1]}: {reason}"


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(__file__).resolve().parents[1])) or None)
