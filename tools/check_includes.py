"""usage: check_includes.py [ROOT]

Checks each include against the table of folders in docs/architecture.md, and that no folders
include each other in a circle.
"""

import graphlib
import pathlib
import re
import sys

TOPS = ("agent", "collectors", "config")
Graph = dict[str, set[str]]


def read_table(page: str) -> Graph:
    """What each row may include by its own words. A row may name several folders."""
    table: Graph = {}
    for folders, _, allowed in re.findall(r"(?m)^\| (`[^|]*`) \|([^|]*)\|([^|]*)\|$",
                                          page.split("## Folders")[1].split("\n## ")[0]):
        for folder in re.findall(r"`(.*?)`", folders):
            table[folder] = set(re.findall(r"`(.*?)`", allowed))
    return table


def row_of(folder: str, table: Graph) -> str:
    """A folder that has no row belongs to the one above it, or to a row such as `collectors/*`."""
    for path in (pathlib.PurePath(folder), *pathlib.PurePath(folder).parents):
        for name in (str(path), f"{path.parent}/*"):
            if name in table:
                return name
        if len(path.parts) == 2:
            break
    return ""


def reach_of(row: str, table: Graph) -> set[str]:
    reach: set[str] = set()
    waiting = [row]
    while waiting:
        name = waiting.pop()
        if name not in reach:
            reach.add(name)
            waiting += table.get(name, ())
    return reach


def may_include(folder: str, included: str, table: Graph) -> bool:
    row, other = row_of(folder, table), row_of(included, table)
    if row == other and row.endswith("*"):
        return folder.split("/")[:2] == included.split("/")[:2]
    return bool(row) and other in reach_of(row, table)


def find_faults(root: pathlib.Path) -> list[str]:
    table = read_table((root / "docs/architecture.md").read_text())
    graph: Graph = {}
    faults = []
    for path in sorted(path for top in TOPS for path in (root / top).rglob("*.[ch]")):
        folder = str(path.parent.relative_to(root))
        for header in re.findall(r'(?m)^#include "(.*)"', path.read_text()):
            included = header.rpartition("/")[0]
            if header.endswith(".pb-c.h"):
                included = "proto"
            if included == folder:
                continue
            graph.setdefault(folder, set()).add(included)
            if not may_include(folder, included, table):
                faults.append(f"{path.relative_to(root)}: {folder} may not include {header}")
    for name, edges in (("includes", graph), ("the table's rows", table)):
        try:
            graphlib.TopologicalSorter(edges).prepare()
        except graphlib.CycleError as cycle:
            faults.append(f"{name} run in a circle: {' -> '.join(reversed(cycle.args[1]))}")
    return faults


if __name__ == "__main__":
    found = find_faults(pathlib.Path(sys.argv[1] if sys.argv[1:] else "."))
    sys.exit("\n".join([*found, "See the table in docs/architecture.md."]) if found else 0)
