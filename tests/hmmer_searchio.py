"""Usage: hmmer_searchio.py FORMAT FILE

Prints every attribute of the objects that Biopython's SearchIO reads from a HMMER report.
"""

import importlib
import sys
from collections.abc import Iterable, Iterator
from typing import Any


def attributes(item: object) -> Iterator[str]:
    for name, value in sorted(vars(item).items()):
        if isinstance(value, str | int | float | dict) and name != "_items":
            yield f"{name}={value!r}"
        elif hasattr(value, "seq"):
            yield f"{name}={value.seq}"


def show(items: Iterable[Any], depth: int) -> None:
    """Queries hold hits, hits hold domains, and domains hold fragments."""
    for item in items:
        print(type(item).__name__, *attributes(item))
        if depth > 1:
            show(item, depth - 1)


if __name__ == "__main__":
    show(importlib.import_module("Bio.SearchIO").parse(sys.argv[2], sys.argv[1]), depth=4)
