"""Turning a fragment shader's `main` into a function of the pixel, which can also run as a compute shader."""

from __future__ import annotations

from ._glsl.module import Module
from ._glsl.names import safe_name

UV = "(gl_FragCoord.xy / vec2(CF_SIZE))"
"""Keep it in a `precise` variable, or compute and fragment shaders each fuse it into later sums their own way."""
OUTPUT = "vec4 cf_FragColor = vec4(0.0);\nvec4 cf_FragData[1] = vec4[](vec4(0.0));"
"""Must stand before the module."""
_AS_RGBA = {"vec4": "{}", "vec3": "vec4({}, 1.0)", "vec2": "vec4({}, 0.0, 1.0)", "float": "vec4(vec3({}), 1.0)"}


def capture_output(module: Module) -> str:
    """Rename `main` to `cf_main`, and give an expression for the colour that it leaves."""
    module.rename("main", "cf_main")
    module.rename("gl_FragColor", "cf_FragColor")
    module.rename("gl_FragData", "cf_FragData")
    outputs = module.declared("out")
    for variable in outputs:
        if variable is not outputs[0] or variable.type not in _AS_RGBA or variable.sizes:
            raise module.tokens[variable.at].error(
                f"'{variable.name}' cannot be an output: a shader gives one picture, as a vec4, vec3, vec2 or float",
                "Use one node for each picture.",
            )
        module.replace_statement(variable, f"{variable.type} {safe_name(variable.name)} = {variable.type}(0);")
    if "gl_FragData" in module.names:
        return "cf_FragData[0]"
    if outputs and "gl_FragColor" not in module.names:
        return _AS_RGBA[outputs[0].type].format(safe_name(outputs[0].name))
    return "cf_FragColor"


def supply_coordinates(module: Module) -> None:
    """With no vertex shader, each vec2 that would come from one is the position, from 0 to 1."""
    statements: dict[int, str] = {}
    for variable in module.declared("in", "varying"):
        if variable.type == "vec2" and not variable.sizes:
            text = f"precise vec2 {safe_name(variable.name)} = {UV};"
        elif module.words.count(variable.name) == 1 and not variable.name.startswith("gl_"):
            text = ""
        else:
            raise module.tokens[variable.at].error(
                f"'{variable.name}' would come from a vertex shader, and there is none",
                "Only a vec2 can be supplied: it is the position in the frame, from 0 to 1.",
            )
        statements[variable.start] = statements.get(variable.start, "") + text
        module.replace_statement(variable, statements[variable.start])
