"""The servers, senders and numbered clips of the live tests."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests" / "live"))

import peers as peers
