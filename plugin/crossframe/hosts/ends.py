"""What a host takes from a pipeline."""

from __future__ import annotations

from ..errors import PipelineError
from ..formats import Image
from ..plan.plan import Plan


def final_picture(plan: Plan) -> Image:
    """The type of the plan's first result. Raises `PipelineError` unless that is a picture."""
    end = plan.results[0].inputs[0]
    if not isinstance(end.type, Image):
        cause = f"the pipeline ends in '{end.name}', which is {end.type} and no picture"
        raise PipelineError(cause, fix="Name a picture with `output:`.", where=plan.flat.document.locate())
    return end.type
