"""`python -m crossframe_studio.engine FILE DEVICE ROUTE MARK`. The file MARK gets the running node's name."""

from __future__ import annotations

import faulthandler
import itertools
import mmap
import os
import queue
import signal
import sys
import threading
import traceback
from pathlib import Path

from ..messages import Message, Parent


def main(file: str, device: str, route: str, mark: str) -> None:
    parent, commands = Parent(), queue.SimpleQueue[Message]()
    faulthandler.enable()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the server ends it
    with open(mark, "r+b") as opened:
        shared = mmap.mmap(opened.fileno(), 0)

    def enter(node: str) -> None:
        shared[:] = node.encode(errors="replace")[: len(shared)].ljust(len(shared), b"\0")

    try:
        from crossframe.interop.machine import Machine

        from .loop import Engine

        for message in itertools.takewhile(lambda it: it.topic != "go", parent):  # these bear on the first frame
            commands.put(message)
        machine = Machine(device, route or None)
        with machine.current():
            engine = Engine(Path(file), machine, parent.send, enter)

            def listen() -> None:
                for message in parent:
                    engine.speaker.ask(**message.value) if message.topic == "listen" else commands.put(message)
                os._exit(0)

            threading.Thread(target=listen, daemon=True).start()
            engine.run(commands)
    except Exception as error:
        traceback.print_exc()
        parent.send("fatal", str(error) or repr(error))
    os._exit(1)  # a driver that has failed may never let go


if __name__ == "__main__":
    main(*sys.argv[1:])
