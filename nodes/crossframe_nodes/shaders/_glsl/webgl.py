"""Edits that make desktop GLSL 4.50 mean what a shader meant in WebGL or in GLSL 1.20."""

from __future__ import annotations

from .module import Module, Variable

_KEYWORDS = """
    active attribute buffer case centroid coherent common filter flat input invariant layout noperspective output packed
    partition patch precise readonly resource restrict row_major sample shared smooth subroutine superp varying
    volatile writeonly half fixed image1D image2D image3D
"""
_NEWER_FUNCTIONS = """
    barrier bitCount bitfieldExtract bitfieldInsert bitfieldReverse findLSB findMSB fma frexp ldexp noise1 noise2 noise3
    noise4 packDouble2x32 packSnorm4x8 packUnorm4x8 texture1D texture2D texture2DLod texture3D textureCube textureGather
    uaddCarry umulExtended unpackSnorm4x8 unpackUnorm4x8
"""
_TAKEN = frozenset((_KEYWORDS + _NEWER_FUNCTIONS).split())
"""Names that an older host left free."""
_LARGEST_FLOAT = 3.4028234e38
_DERIVATIVES = ("dFdx", "dFdy", "fwidth")
_OLD_LOOKUPS = {
    "texture2D": "cf_texture",
    "texture2DLod": "textureLod",
    "texture2DLodEXT": "textureLod",
    "texture2DGradEXT": "textureGrad",
    "texture2DProj": "textureProj",
}
_QUALIFIERS = {"uniform", "in", "out", "varying", "attribute", "shared", "const", "buffer"}


def safe_name(name: str) -> str:
    """What a name that the shader declares is called once it is compiled."""
    return f"cf_user_{name}" if name in _TAKEN else name


def adapt(module: Module, entry: str) -> str:
    """Make all the edits. Gives the statements that must run before `entry` is called."""
    _free_names(module)
    _spare_derivatives(module, entry)
    _define_powers(module)
    _bound_literals(module)
    return _zero(module)


def _free_names(module: Module) -> None:
    variables = [*module.globals, *(field for fields in module.structs.values() for field in fields)]
    for function in module.functions:
        variables += function.parameters + function.locals
    taken = _TAKEN & {*(item.name for item in variables), *(item.name for item in module.functions), *module.structs}
    for at, word in enumerate(module.words):
        # Before another word it is a qualifier after all, as in `flat in vec2 uv`.
        if word in taken and (word in module.structs or not module.word(at + 1).isidentifier()):
            module.output[at] = safe_name(word)
        elif word in _OLD_LOOKUPS:
            module.output[at] = _OLD_LOOKUPS[word]
        elif word in ("lowp", "mediump", "highp") and module.word(at - 1) != "precision":
            module.output[at] = ""


def _spare_derivatives(module: Module, entry: str) -> None:
    """A derivative in a function that is never called must not keep the shader from running as a compute shader."""
    if not module.names.isdisjoint(_DERIVATIVES) and not any(map(module.defines, _DERIVATIVES)):
        reached = module.reached_from(entry)
        for function in module.functions:
            for at in function.body if function.name not in reached else ():
                if module.words[at] in _DERIVATIVES and module.word(at + 1) == "(":
                    module.output[at] = "abs"


def _define_powers(module: Module) -> None:
    """Call `cf_pow` for `pow`, except where the call may have to be a constant."""
    for function in module.functions if "pow" in module.names and not module.defines("pow") else ():
        constants = [range(v.start, v.end if "const" in v.qualifiers else v.last) for v in function.locals]
        for at in function.body:
            if module.words[at] == "pow" and module.word(at + 1) == "(" and not any(at in span for span in constants):
                module.output[at] = "cf_pow"


def _bound_literals(module: Module) -> None:
    """In WebGL a literal such as `1e39` is infinity, where NVIDIA's compiler refuses it."""
    for word in module.names:
        if word[0] in "0123456789." and "e" in word.lower() and "x" not in word.lower() and "l" not in word.lower():
            value = float(word.rstrip("fFuU"))
            if value > _LARGEST_FLOAT:
                module.rename(word, f"uintBitsToFloat({0x7F800000 - (value < 3.40282356e38)}u)")


def replace_discards(module: Module) -> None:
    """Set `cf_dropped` and return instead. A compute shader can do that too, and every pixel is still written."""
    for function in module.functions if "discard" in module.names else ():
        zero = "" if function.type == "void" else _zero_of(module, function.type)
        for at in function.body:
            if module.words[at] == "discard" and module.word(at + 1) == ";" and zero is not None:
                module.output[at : at + 2] = "{ cf_dropped = true;", f"return {zero}; }}"


def _zero(module: Module) -> str:
    """Variables, `out` parameters and results all start as zero."""
    output, first = module.output, []
    for variable in module.globals:
        if _QUALIFIERS.isdisjoint(variable.qualifiers):
            first.append(_initialise(module, variable))
    for function in module.functions:
        for variable in function.locals:
            statements = _initialise(module, variable)
            if module.word(variable.start - 1) in (";", "{", "}", ":") and statements:
                output[variable.end] += statements
        for variable in function.parameters:
            if "out" in variable.qualifiers and "in" not in variable.qualifiers:
                output[function.body.start] += _assign(module, safe_name(variable.name), variable)
        zero = _zero_of(module, function.type)
        if zero and any(module.words[at] == "return" for at in function.body):
            output[function.body.stop] = f"return {zero}; }}"
    return "".join(first)


def _initialise(module: Module, variable: Variable) -> str:
    """Give the declaration an initial value, or else give the statements that do the same."""
    if variable.initialised or "const" in variable.qualifiers:
        return ""
    if not variable.sizes and (zero := _zero_of(module, variable.type)):
        module.output[variable.last] += f" = {zero}"
        return ""
    return _assign(module, safe_name(variable.name), variable)


def _zero_of(module: Module, kind: str, depth: int = 0) -> str | None:
    """An expression, for a type that holds no array."""
    if not kind.isidentifier() or kind == "void" or depth > 8:
        return None
    if kind not in module.structs:
        return None if "sampler" in kind or "image" in kind else f"{kind}(0)"
    fields = [None if field.sizes else _zero_of(module, field.type, depth + 1) for field in module.structs[kind]]
    module.source.macros.spend(len(fields), module.token_of(kind))
    return f"{safe_name(kind)}({', '.join(map(str, fields))})" if all(fields) else None


def each_element(target: str, variable: Variable, depth: int = 0) -> tuple[str, str]:
    """The heads of the loops over an array, and the indices that go with them. Both are empty for any other type."""
    loops = indices = ""
    for number in range(depth, depth + len(variable.sizes)):
        loops += f"for (int cf_i{number} = 0; cf_i{number} < {target}{indices}.length(); cf_i{number}++) "
        indices += f"[cf_i{number}]"
    return loops, indices


def _assign(module: Module, target: str, variable: Variable, depth: int = 0) -> str:
    loops, indices = each_element(target, variable, depth)
    target, depth = target + indices, depth + len(variable.sizes)
    if variable.type not in module.structs:
        zero = _zero_of(module, variable.type)
        return f" {loops}{target} = {zero};" if zero else ""
    fields = module.structs[variable.type] if depth <= 16 else []
    module.source.macros.spend(len(fields), module.tokens[variable.at])
    inner = "".join(_assign(module, f"{target}.{safe_name(field.name)}", field, depth + 1) for field in fields)
    return f" {loops}{{{inner} }}"
