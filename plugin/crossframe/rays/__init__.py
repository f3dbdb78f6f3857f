"""Shadow rays through Mitsuba: OptiX for arrays on the GPU, Embree for arrays on the host."""

from .tracer import ShadowTracer, trace_shadows

__all__ = ["ShadowTracer", "trace_shadows"]
