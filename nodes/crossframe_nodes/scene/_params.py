"""The keys of the `mesh` node."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from crossframe import InputFile, Params, UserCode

from .._values import Colour, Number, Positive, Unit

Shape = Literal["plane", "box", "sphere", "cylinder", "cone", "torus"]
MAX_ID = 1 << 24
"""Up to here float32 holds every whole number."""


def _vector(values: list[float]) -> list[float]:
    if len(values) != 3:
        raise ValueError("expected three numbers, [x, y, z]")
    return values


def _for_each_axis(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value] * 3


def _light(values: list[float]) -> list[float]:
    light = [*values, 1.0] if len(values) == 3 else values
    if len(light) != 4 or light[3] not in (0, 1) or not any(light):
        raise ValueError("expected a point [x, y, z], or the direction to a distant light [x, y, z, 0]")
    return light


Vector = Annotated[list[Number], AfterValidator(_vector)]
Scale = Annotated[Vector, BeforeValidator(_for_each_axis, list[float] | float)]
Light = Annotated[list[Number], AfterValidator(_light)]
"""Four numbers once checked: the last is 1 for a point and 0 for a direction."""


class Camera(Params):
    position: Vector | None = None
    """Where the camera stands. By default in front of the scene and a little above, far enough away to see it all."""
    target: Vector | None = None
    """The point in the middle of the picture. By default the middle of the scene."""
    up: Vector | None = None
    """The direction that is up in the picture. By default +y, or -z when looking straight up or down."""
    fov: Annotated[float, Field(gt=0, lt=180)] = 40
    """The angle from the top of the picture to the bottom, in degrees."""
    near: Positive | None = None
    """Nothing nearer is drawn. By default a thousandth of the distance to the target."""
    far: Positive | None = None
    """Nothing further is drawn. By default there is no limit."""


class Object(Params):
    path: InputFile | None = None
    """A glTF, GLB or OBJ file."""
    shape: Shape | None = None
    """A built-in shape, from -1 to 1."""
    detail: Annotated[int, Field(ge=1, le=1024)] | None = None
    """How finely a shape is divided. By default 48, or 1 for a plane or box that is not deformed."""
    position: Vector = Field(default=[0, 0, 0])
    """Where the object's origin goes, as [x, y, z]."""
    rotation: Vector = Field(default=[0, 0, 0])
    """How far the object is turned, in degrees about x, then y, then z."""
    scale: Scale = Field(default=[1, 1, 1])
    """A factor for the object's size: one number, or one for each axis."""
    color: Colour | None = None
    """The object's colour, in sRGB. It replaces the colours of the file's materials, and tints a texture."""
    texture: InputFile | None = None
    """An image that replaces the base textures."""
    cull: bool | None = None
    """Hide the backs of surfaces, unless glTF's `doubleSided` is set. By default they are drawn."""
    id: Annotated[int, Field(ge=0, le=MAX_ID)] | None = None
    """The value in the `id` output. By default each object, and each part of a file, gets the next from 1."""
    deform: UserCode | None = None
    """A function, such as `effects.py:wave`, that changes the (n, 3) vertices in place before they are scaled, turned
    and moved."""
    params: dict[str, Any] = Field(default_factory=dict)
    """Passed to `deform` by name."""


class Entry(NamedTuple):
    name: str
    key: tuple[str | int, ...]
    """Where the object's keys are, under the node."""
    keys: Object


class MeshParams(Object):
    objects: dict[str, Object] | list[Object] | None = None
    """Several objects, each with its own `path` or `shape` and the keys that go with it."""
    camera: Camera = Camera()
    """The point of view. By default the camera frames the whole scene."""
    light: Light | None = None
    """A point [x, y, z], or the direction to a distant light [x, y, z, 0]. By default above and left of the camera."""
    ambient: Unit = 0.25
    """The share of light that comes from all round. With 1 the base colours are drawn unlit."""
    background: Colour = (0, 0, 0, 0)
    """The colour behind the objects, in sRGB. By default transparent."""

    @model_validator(mode="after")
    def _one_or_several(self) -> Self:
        if self.objects is not None and (misplaced := sorted(self.model_fields_set & set(Object.model_fields))):
            raise ValueError(f"with `objects`, the key '{misplaced[0]}' belongs inside one of them")
        if self.objects is not None and not self.objects:
            raise ValueError("the mesh is empty: `objects` lists nothing")
        return self

    def entries(self) -> Iterator[Entry]:
        if self.objects is None:
            yield Entry(self.path.stem if self.path else self.shape or "", (), self)
        else:
            for name, keys in self.objects.items() if isinstance(self.objects, dict) else enumerate(self.objects):
                yield Entry(str(name), ("objects", name), keys)
