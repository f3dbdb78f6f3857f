"""Frames shared between processes: a ring of buffers for each receiver, and a socket that says whose turn it is."""

from .link import StreamError, StreamTimeout
from .publisher import Publisher
from .receiver import ReceivedFrame, Receiver, describe_stream

__all__ = ["Publisher", "ReceivedFrame", "Receiver", "StreamError", "StreamTimeout", "describe_stream"]
