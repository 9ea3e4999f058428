"""Check that includes run one way, as docs/architecture.md describes: check_includes.py FILE...

Run it in the project's top folder. It prints each include that breaks a rule, and then exits with status 1.
"""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# What each module may include, besides itself and the public headers in include/.
BELOW_CONNECTOR = {"base", "record", "codec", "layout", "metadata", "cache", "freespace", "engine"}
MAY_INCLUDE: dict[str, set[str]] = {
    "include": set(),
    "base": set(),
    "record": {"base"},
    "codec": {"base"},
    "layout": {"record", "base"},
    "metadata": {"codec", "base"},
    "cache": {"codec", "base"},
    "freespace": {"record", "base"},
    "engine": {"cache", "layout", "metadata", "codec", "record", "base"},
    "connector": BELOW_CONNECTOR,
    "tools": BELOW_CONNECTOR | {"connector"},
}
# Each part of connector/ may include only those before it.
CONNECTOR_PARTS = ["host", "describe", "catalog", "driver", "dataset", "vol", "plugin"]
MAY_INCLUDE_HDF5 = {"connector", "tools"}
UNRESTRICTED = {"bench", "examples", "test"}

INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)[>"]')
HDF5_HEADER = re.compile(r"(hdf5|H5)\w*\.h")


def project_header(source: Path, name: str, quoted: bool) -> Path | None:
    """The project's file that an include names, searched for in the compiler's order."""
    folders = [source.parent] * quoted + [Path(), Path("include")]
    paths = (Path(os.path.relpath(folder / name)) for folder in folders)
    return next((path for path in paths if path.is_file()), None)


def connector_rank(path: Path) -> int | None:
    in_a_part = path.parts[0] == "connector" and path.parts[1] in CONNECTOR_PARTS
    return CONNECTOR_PARTS.index(path.parts[1]) if in_a_part else None


def broken_rule(source: Path, name: str, quoted: bool) -> str | None:
    module = source.parts[0]
    header = project_header(source, name, quoted)
    if header is None:
        if HDF5_HEADER.fullmatch(Path(name).name) and module not in MAY_INCLUDE_HDF5:
            return f"{module}/ may not include an HDF5 header"
        return None
    if header.parts[0] not in MAY_INCLUDE[module] | {module, "include"}:
        return f"{module}/ may not include {header.parts[0]}/"
    source_rank, header_rank = connector_rank(source), connector_rank(header)
    if source_rank is not None and header_rank is not None and header_rank > source_rank:
        return f"connector/{source.parts[1]}/ may not include connector/{header.parts[1]}/"
    return None


def problems(source: Path) -> Iterator[str]:
    module = source.parts[0]
    if module in UNRESTRICTED:
        return
    if module not in MAY_INCLUDE or (module == "connector" and connector_rank(source) is None):
        yield f"{source}: its folder has no rule in .ci/check_includes.py"
        return
    for number, line in enumerate(source.read_text(encoding="utf-8").splitlines(), start=1):
        if (include := INCLUDE.match(line)) and (rule := broken_rule(source, include[2], include[1] == '"')):
            yield f"{source}:{number}: {include[2]}: {rule}"


def main(names: list[str]) -> int:
    if not names:
        sys.exit(__doc__)
    found = [problem for name in names for problem in problems(Path(os.path.relpath(name)))]
    for problem in found:
        print(problem)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
