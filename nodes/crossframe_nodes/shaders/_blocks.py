"""Arrays in a `shader`: which buffer block each input and output is, and binding them for a frame."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from crossframe import ArrayType, Frame, Image, NodeContext, suggest
from crossframe.gl import GL, Buffer, BufferRange, query

from ._feeds import Runner
from ._glsl.layout import check_layout, declaration
from ._glsl.module import Block, Module
from ._glsl.writes import first_write

MAX_BLOCKS = 8
"""In one pass: as many as every driver has."""
_COUNT = ArrayType((), "uint32")
_MEMORY = ("coherent", "volatile", "restrict")


class Use(NamedTuple):
    """What a block holds: the input or the output at `position`, or the count of that output's rows."""

    role: Literal["input", "output", "count"]
    position: int
    type: ArrayType


def match_blocks(
    ctx: NodeContext, modules: Sequence[Module], samplers: Sequence[str], outputs: Mapping[str, Image | ArrayType]
) -> dict[str, Use]:
    """By the block's name. An input with no name takes the next free block. The last module fills the outputs."""
    uses: dict[str, Use] = {}
    for position, (label, kind) in enumerate(outputs.items()):
        if isinstance(kind, ArrayType):
            name = label or _only_output(ctx, modules[-1], kind)
            _require_output(ctx, modules[-1], name, kind, ("outputs", label) if label else ("shape",))
            uses[name] = Use("output", position, kind)
            if kind.ragged:
                uses[f"{name}_rows"] = Use("count", position, _COUNT)
    declared = list(dict.fromkeys(block.name for module in modules for block in module.blocks))
    uniforms = {variable.name for module in modules for variable in module.declared("uniform")}
    free = (name for name in declared if name not in uses and name not in ctx.input_names)
    for index, label in enumerate(ctx.input_names):
        if not isinstance(ctx.inputs[index], ArrayType) and (label not in declared or label in uses):
            continue
        if label in samplers and label not in declared:
            ctx.require_picture(index)
        kind, name = ctx.require_array(index), next(free, "") if label.isdecimal() else label
        if name in uses:
            fix = "A shader cannot change an array in place. Give the output a block with another name."
            raise ctx.link_error(index, f"would feed the block '{name}', which is an output", fix=fix)
        if name not in declared and f"{name}_rows" not in uniforms:
            fix = f"Declare `{declaration(name or 'values', kind)}`. A channel or a sampler takes only a picture."
            fix = suggest(name, declared, "blocks") or fix if declared and name else fix
            block = f"block '{name}'" if name else "block"
            raise ctx.link_error(index, f"is an array, and the shader has no buffer {block} for it", fix=fix)
        uses[name] = Use("input", index, kind)
    return uses


def _only_output(ctx: NodeContext, module: Module, kind: ArrayType) -> str:
    """The block that `shape` on the node stands for."""
    names = {block.name for block in module.blocks}
    taken = {*ctx.input_names, *(f"{name}_rows" for name in names)}
    free = [block for block in module.blocks if block.name not in taken and "readonly" not in block.qualifiers]
    found = [block for block in free if first_write(module, block) is not None] or free
    if len(found) != 1:
        fix = "Name each under `outputs`." if found else f"Declare `{declaration('result', kind)}`."
        raise ctx.error(f"with `shape`, the shader must write one buffer block, not {len(found)}", "shape", fix=fix)
    return found[0].name


def _require_output(ctx: NodeContext, module: Module, name: str, kind: ArrayType, key: tuple[str, ...]) -> None:
    names = [block.name for block in module.blocks]
    if kind.is_text:
        raise ctx.error("a shader cannot give text", *key, fix="Give numbers, and print them with a `{template: ...}`.")
    if name not in names:
        fix = suggest(name, names, "blocks") if names else f"Declare `{declaration(name, kind)}`."
        raise ctx.error(f"the shader has no buffer block '{name}'", *key, fix=fix)
    if kind.ragged and f"{name}_rows" not in names:
        fix = f"Declare `buffer {name}_rows {{ uint count; }};`, and take each row with `atomicAdd(count, 1u)`."
        raise ctx.error(f"'{name}' is ragged, and the shader does not count its rows", *key, fix=fix)


class Blocks:
    """One pass's blocks. Making it checks them and gives each its binding in the code."""

    def __init__(self, ctx: NodeContext, module: Module, uses: Mapping[str, Use]) -> None:
        self._bound: list[Use] = []
        for block in module.blocks:
            self._check(ctx, module, block, uses)
            use = uses[block.name]
            kept = [word for word in block.qualifiers if word in _MEMORY] + ["readonly"] * (use.role == "input")
            # With another name, the block leaves its own free for a member or an instance.
            head = f"layout(std430, binding = {len(self._bound)}) {' '.join(kept)} buffer cf_block{len(self._bound)}"
            module.output[block.start : block.at + 1] = [head] + [""] * (block.at - block.start)
            self._bound.append(use)
        self.rows: dict[str, Use] = {}
        for variable in module.declared("uniform"):
            if variable.name.endswith("_rows") and (counted := uses.get(variable.name.removesuffix("_rows"))):
                if variable.type not in ("int", "uint", "float") or variable.sizes:
                    fix = f"Declare it as `uniform int {variable.name};`."
                    raise module.tokens[variable.at].error(f"'{variable.name}' gets one number", fix)
                self.rows[variable.name] = counted
        self.are_used = bool(self._bound or self.rows)
        """If not, `bind` and `finish` have nothing to do."""

    def _check(self, ctx: NodeContext, module: Module, block: Block, uses: Mapping[str, Use]) -> None:
        name, token = block.name, module.tokens[block.at]
        if name not in uses:
            fix = f"Add an array, as in `inputs: {{{name}: ...}}`, or name it under a compute shader's `outputs`."
            raise token.error(f"'{name}' is a block, and nothing feeds it", fix)
        if name in (other.name for other in module.blocks[: len(self._bound)]):
            raise token.error(f"there are two blocks named '{name}'")
        if len(self._bound) == MAX_BLOCKS:
            raise token.error(f"a pass may have up to {MAX_BLOCKS} buffer blocks", "Put several arrays into one.")
        role, position, kind = uses[name]
        link = (
            f"'{ctx.links[position]}'" if role == "input" else "the output" if role == "output" else "a count of rows"
        )
        try:
            check_layout(module, block, kind)
        except ValueError as error:
            fix = f"Declare it as `{declaration(name, kind)}`" + ("." if role == "count" else ", or change the array.")
            raise token.error(f"the block '{name}' does not match {link}, which is {kind}: {error}", fix) from None
        if role == "input" and (at := first_write(module, block)) is not None:
            fix = "Write to another block, and name that under a compute shader's `outputs`."
            raise module.tokens[at].error(f"the shader writes to the block '{name}', which is the input {link}", fix)

    def setup(self, ctx: NodeContext) -> None:
        most = query(GL.glGetIntegerv, GL.GL_MAX_SHADER_STORAGE_BLOCK_SIZE) if self._bound else 0
        for role, position, kind in self._bound:
            if kind.nbytes > most > 0:
                cause = f"has {kind.nbytes} bytes, and this driver's buffer blocks hold up to {most}"
                fix = "Split it into several arrays."
                if role == "input":
                    raise ctx.link_error(position, cause, fix=fix)
                raise ctx.error(f"the output {kind} {cause}", fix=fix)
        counted = [use.position for use in self._bound if use.role == "count"]
        self._counts = {position: BufferRange.of(ctx.own(Buffer(ctx.gl, 4)), _COUNT) for position in counted}

    def bind(self, runner: Runner, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        """Before the pass runs."""
        for binding, (role, position, _) in enumerate(self._bound):
            array = inputs[position] if role == "input" else (outputs if role == "output" else self._counts)[position]
            if role != "input":
                array.clear()
            array.bind(binding)
        for name, (role, position, kind) in self.rows.items():
            runner.set(name, inputs[position].rows if role == "input" else (kind.shape or (1,))[0])

    def finish(self, frame: Frame) -> None:
        """After it. A later frame may reuse the ranges, so even a pass that touches no texture needs the barrier."""
        if self._bound:
            GL.glMemoryBarrier(GL.GL_ALL_BARRIER_BITS)
        for position, count in self._counts.items():
            frame.set_rows(position, count.read().item())
