"""Follows a page of the manual as its reader would: saves the files that it shows, and runs its commands."""

import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from . import DOCS

_FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
_FILE_NAME = re.compile(r"(?:#|//) ([\w/-]+\.\w+)(, continued)?\n")


@dataclass(frozen=True)
class Block:
    language: str
    text: str

    @property
    def file_name(self) -> str | None:
        """The name that a comment on the first line gives, as in `# pipeline.yaml`."""
        named = _FILE_NAME.match(self.text)
        return named[1] if named else None

    @property
    def is_continued(self) -> bool:
        """Whether it goes at the end of its file, as `# pipeline.yaml, continued` says."""
        return self.text.partition("\n")[0].endswith(", continued")


def blocks_in(text: str) -> list[Block]:
    return [Block(*found) for found in _FENCED.findall(text)]


def blocks(page: str, language: str) -> list[str]:
    """The code of one language on a page, which is named from docs/."""
    return [block.text for block in blocks_in((DOCS / page).read_text("utf-8")) if block.language == language]


def sections(page: str) -> dict[str, str]:
    """The text under each heading of a page, below its title."""
    parts = re.split(r"^##+ (.*)\n", (DOCS / page).read_text("utf-8"), flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


class Reader:
    """Someone at a shell in `folder`, with the programs of one Python environment on the PATH."""

    def __init__(self, folder: Path, programs: Path = Path(sys.executable).parent) -> None:
        self.folder = folder
        self.environment = {**os.environ, "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}

    def follow(self, text: str) -> str:
        """Save each block that names a file, and run the `sh` blocks and the other Python. Gives what they print."""
        printed = ""
        for block in blocks_in(text):
            if block.file_name:
                path = self.folder / block.file_name
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("a" if block.is_continued else "w", encoding="utf-8") as file:
                    file.write(block.text)
            elif block.language == "sh":
                printed += self.shell(block.text)
            elif block.language == "python":
                printed += self.shell("exec python -", stdin=block.text)
            elif block.language == "yaml":
                raise ValueError(f"this pipeline names no file, so nothing runs it:\n{block.text}")
        return printed

    def shell(self, commands: str, stdin: str = "") -> str:
        """Run commands, and stay in the folder that they end in. One that is meant to fail says `# exits with 1`."""
        script = re.sub(r"^(.+?) +# exits with (\d+).*$", r"\1 && exit 9 || [ $? = \2 ]", commands, flags=re.MULTILINE)
        with tempfile.NamedTemporaryFile("r") as place:
            result = subprocess.run(
                ["bash", "-e", "-o", "pipefail", "-c", f'{script}\npwd >"$0"', place.name],
                cwd=self.folder,
                env=self.environment,
                input=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                timeout=300,
            )
            if result.returncode:
                raise RuntimeError(f"exit code {result.returncode} from\n{commands}{stdin}\n{result.stdout}")
            self.folder = Path(place.read().rstrip("\n") or self.folder)
        return result.stdout
