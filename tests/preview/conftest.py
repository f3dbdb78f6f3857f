import os
import sys
import time

import pytest

from crossframe.preview.live_player import LivePlayer
from crossframe.spec.document import Document
from support import write


class Studio:
    """A folder of files, and a player that looks at them with no window and no clock."""

    def __init__(self, folder, machine):
        self.folder, self.machine, self.player = folder, machine, None

    def save(self, name, text):
        """Dated long ago, and each save differently, whatever the file system's clock can tell apart."""
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        write(path, text)
        os.utime(path, ns=(0, 10**18 + time.monotonic_ns() % 10**9))

    def open(self, text, node=None, **keys):
        self.save("p.yaml", text)
        self.player = LivePlayer(lambda: Document.load(self.folder / "p.yaml"), self.machine, node, **keys)
        if not self.player.is_live:
            self.settle()
        return self.player

    def settle(self):
        """Do all the work that there is, and say how many frames that took."""
        count = 0
        while self.player.behind:
            self.player.work()
            count += 1
            assert count < 1000
        return count

    def edit(self, name, text):
        self.save(name, text)
        deadline = time.monotonic() + 30
        while not self.player.poll():
            assert time.monotonic() < deadline
        self.settle()

    def at(self, now):
        self.player.advance(now)
        self.settle()
        return self.player.shown[1]

    def pixel(self):
        self.settle()
        return self.player.picture.read()[0, 0].tolist()

    def seek(self, index):
        self.player.seek(index)
        return self.pixel()


@pytest.fixture
def studio(tmp_path, machine, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    studio = Studio(tmp_path, machine)
    yield studio
    if studio.player:
        studio.player.stop()
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]
