"""WebGL's promise that whatever a shader leaves unset is zero."""

from __future__ import annotations

from .module import Module, Variable
from .names import safe_name

_QUALIFIERS = {"uniform", "in", "out", "varying", "attribute", "shared", "const", "buffer"}


def zero_all(module: Module) -> str:
    """Variables, `out` parameters and results all start as zero. Gives the statements that must run first."""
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
        zero = zero_of(module, function.type)
        if zero and any(module.words[at] == "return" for at in function.body):
            output[function.body.stop] = f"return {zero}; }}"
    return "".join(first)


def _initialise(module: Module, variable: Variable) -> str:
    """Give the declaration an initial value, or else give the statements that do the same."""
    if variable.initialised or "const" in variable.qualifiers:
        return ""
    if not variable.sizes and (zero := zero_of(module, variable.type)):
        module.output[variable.last] += f" = {zero}"
        return ""
    return _assign(module, safe_name(variable.name), variable)


def zero_of(module: Module, kind: str, depth: int = 0) -> str | None:
    """An expression, for a type that holds no array."""
    if not kind.isidentifier() or kind == "void" or depth > 8:
        return None
    if kind not in module.structs:
        return None if "sampler" in kind or "image" in kind else f"{kind}(0)"
    fields = [None if field.sizes else zero_of(module, field.type, depth + 1) for field in module.structs[kind]]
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
        zero = zero_of(module, variable.type)
        return f" {loops}{target} = {zero};" if zero else ""
    fields = module.structs[variable.type] if depth <= 16 else []
    module.source.macros.spend(len(fields), module.tokens[variable.at])
    inner = "".join(_assign(module, f"{target}.{safe_name(field.name)}", field, depth + 1) for field in fields)
    return f" {loops}{{{inner} }}"
