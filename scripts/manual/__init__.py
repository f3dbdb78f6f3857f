"""What is generated in docs/, and the means to run what its pages show."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
MADE = "<!-- Made by `make docs`. Edit the source, not this page. -->"
