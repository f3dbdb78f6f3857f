"""The program that holds one connection to a server. It imports nothing of Crossframe.

PyAV keeps Python's lock while it connects and hangs up, so a server that does not answer would stop every thread.

Standard input has pickles: a request, and then packets. Standard output gets an empty line once the server has taken
the stream, and the cause if it fails.
"""

import faulthandler
import os
import pickle
import sys
from typing import Any

import av


def send(request: dict[str, Any]) -> None:
    output: Any = av.open(request["url"], "w", request["format"], container_options=request["options"])
    video = output.add_mux_stream(**request["video"])
    streams = [video, *([output.add_stream(**request["audio"])] if request["audio"] else [])]
    start = None
    with open(os.devnull, "w") as nowhere:
        while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
            number, data, tick, pts, dts, duration, is_key = pickle.load(sys.stdin.buffer)
            is_first, start = start is None, dts * tick if start is None else start
            if dts < (zero := round(start / tick)):  # each connection starts at 0, with a key frame
                continue
            packet = av.Packet(data)
            packet.stream, packet.is_keyframe, packet.time_base = streams[number], is_key, tick
            lead = round(request["lead"] / tick)
            packet.pts, packet.dts, packet.duration = pts - zero + lead, dts - zero + lead * number, duration
            faulthandler.dump_traceback_later(request["timeout"], file=nowhere, exit=True)  # which needs no lock
            output.mux_one(packet)
            faulthandler.cancel_dump_traceback_later()
            if is_first:
                print(flush=True)
        faulthandler.dump_traceback_later(request["timeout"], file=nowhere, exit=True)
        output.close()


if __name__ == "__main__":
    try:
        send(pickle.load(sys.stdin.buffer))
    except Exception as error:
        print(getattr(error, "strerror", None) or error, flush=True)
    os._exit(0)  # a container that is left open would try to say goodbye
