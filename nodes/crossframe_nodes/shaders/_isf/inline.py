"""An ISF vertex shader moved into the fragment shader, so that the pair can run as a compute shader.

Nearly all of them leave the corners alone and only hand on coordinates. Each pixel then runs the vertex shader for the
three corners of its triangle, and blends the results as the rasteriser would.
"""

from __future__ import annotations

from .._glsl.module import Module
from .._glsl.names import safe_name
from .._glsl.zeros import each_element

_FROM_THE_RASTERISER = {"gl_Position", "gl_VertexID", "flat"}


def can_inline(vertex: Module) -> bool:
    """A global that can change would carry over from one corner to the next."""
    changing = any({"uniform", "out", "varying", "const"}.isdisjoint(item.qualifiers) for item in vertex.globals)
    return vertex.names.isdisjoint(_FROM_THE_RASTERISER) and not changing


def inline(vertex: Module, fragment: Module) -> str:
    """Edit both so that `vertex` may follow `fragment` in one shader. Gives the statements that fill the varyings.

    The result need not compile: the caller then uses real stages.
    """
    shared = {variable.name for variable in fragment.declared("uniform")}
    for variable in vertex.declared("uniform"):
        if variable.name in shared:
            vertex.replace_statement(variable)
    for module, qualifier in ((vertex, "out"), (fragment, "in")):
        for variable in module.declared(qualifier, "varying"):
            module.output[variable.start : variable.start + len(variable.qualifiers)] = [""] * len(variable.qualifiers)
    own = {variable.name for variable in vertex.globals if "uniform" not in variable.qualifiers}
    own |= {function.name for function in vertex.functions}
    for at, word in enumerate(vertex.words):
        if word in own and vertex.word(at - 1) != ".":
            vertex.output[at] = vertex.output[at].replace(safe_name(word), f"cf_vertex_{word}", 1)
    clear = blend = ""
    for variable in fragment.declared("in", "varying"):
        loops, index = each_element(safe_name(variable.name), variable)
        target = safe_name(variable.name) + index
        clear += f"{loops}{target} = {variable.type}(0);"
        blend += f"{loops}{target} += cf_weight * cf_vertex_{variable.name}{index};" if variable.name in own else ""
    return f"""{clear}
        vec2 cf_uv = isf_FragNormCoord, cf_sum = vec2(0.0);
        for (int cf_corner = 0; cf_corner < 3; cf_corner++) {{
            float cf_weight = cf_enter_corner(cf_uv, cf_corner);
            cf_vertex_main(); {blend} cf_sum += cf_weight * isf_FragNormCoord;
        }}
        isf_FragNormCoord = cf_sum;"""
