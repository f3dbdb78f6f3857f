"""Run the benchmarks: `python benchmarks [NAME...]`. Each module has `run() -> list[Row]`, and checks its pixels."""

import importlib
import sys
from pathlib import Path

from harness import Unavailable, print_table

if __name__ == "__main__":
    modules = sorted(path.stem for path in Path(__file__).parent.glob("[!_]*.py") if path.stem != "harness")
    for name in sys.argv[1:] or modules:
        if name not in modules:
            sys.exit(f"there is no benchmark '{name}'; there are: {', '.join(modules)}")
        print(f"\n{name}", flush=True)
        try:
            print_table(importlib.import_module(name).run())
        except Unavailable as reason:
            print(f"not run: {reason}")
