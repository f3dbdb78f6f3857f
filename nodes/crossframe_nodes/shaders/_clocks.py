"""The time and the date that shaders see. Neither comes from the machine's clock."""

from __future__ import annotations

from datetime import datetime, timedelta
from typing import Annotated

from pydantic import AfterValidator

from crossframe import Frame, NodeContext

FIRST_DATE = datetime(2000, 1, 1)


def _with_room(date: datetime) -> datetime:
    if date.year >= 9000:
        raise ValueError("expected a year before 9000")
    return date


Date = Annotated[datetime, AfterValidator(_with_room)]


def since_previous(ctx: NodeContext, frame: Frame) -> float:
    """The seconds since the previous frame; for the first frame, its own length."""
    index = max(frame.index, 1)
    return float(ctx.timeline.time(index) - ctx.timeline.time(index - 1))


def date_at(start: datetime, frame: Frame, january: int) -> tuple[float, ...]:
    """The year, the month, the day, and the seconds since midnight."""
    now = start + timedelta(seconds=frame.seconds)
    seconds = now.hour * 3600 + now.minute * 60 + now.second + now.microsecond / 1e6
    return now.year, now.month - 1 + january, now.day, seconds
