"""Run the benchmarks: `python benchmarks [NAME...]`. Each module has `run() -> list[Row]`, and checks its pixels."""

import importlib
import sys
from pathlib import Path

from harness import Unavailable, print_table

GROUPS = {"jobs": ("decoding", "video", "images", "chains", "blur", "effects", "startup")}

if __name__ == "__main__":
    modules = sorted(path.stem for path in Path(__file__).parent.glob("[!_]*.py") if path.stem != "harness")
    names = [name for asked in sys.argv[1:] for name in GROUPS.get(asked, [asked])]
    for name in set(names).difference(modules):
        sys.exit(f"there is no benchmark '{name}'; there are: {', '.join([*GROUPS, *modules])}")
    for name in names or modules:
        print(f"\n{name}", flush=True)
        try:
            print_table(importlib.import_module(name).run())
        except Unavailable as reason:
            print(f"not run: {reason}")
