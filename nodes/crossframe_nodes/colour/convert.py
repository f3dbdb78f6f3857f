"""`convert`."""

from __future__ import annotations

from crossframe import Image, NodeContext, Params, colour_config, format_for, suggest
from crossframe.gl import Code

from .._effect import define
from .._light import OWN_SPACES, FileColour, warn, with_file_colour
from .._values import is_hdr, same_size, tagged
from ._ocio import CONFIG_PREFIX, ColourEffect, config_name, conversion, converted, in_space, refusals


class ConvertParams(Params):
    premultiplied: bool | None = None
    """Whether the result's colour is multiplied by its alpha. By default as in the input."""
    display: str | None = None
    """The display of the OpenColorIO configuration to convert for. If only `view` is given, the default display."""
    view: str | None = None
    """One of the display's views. If only `display` is given, that display's default view."""


class Convert(ColourEffect[ConvertParams], type="convert"):
    """Convert a picture to another colour space or format.

    Give the target as the node's `colorspace` and `format`. On most other nodes, `colorspace` only labels the values. A
    picture labelled `data` is never converted. With a `display` or `view`, the result is the signal for that display,
    and `colorspace` only labels it.

    Linear light needs more than 8 bits, so add `format: rgba16f`. HDR and log pictures get that format automatically,
    and `rec2100-pq` and `rec2100-hlg` get at least 16 bits.

    Example:
        nodes:
          card:  {type: test_pattern}
          light: {type: convert, input: card, colorspace: linear, format: rgba16f}
          soft:  {type: blur, input: light, sigma: 3%}  # in linear light, colours mix with no dark seam
          back:  {type: convert, input: soft, colorspace: srgb, format: rgba8}
    """

    fixed = ("premultiplied", "display", "view")

    def describe(self, ctx: NodeContext) -> Image:
        source, params = ctx.inputs[0], self.params
        if not (ctx.colorspace or ctx.format or params.display or params.view) and params.premultiplied is None:
            raise ctx.error("a convert needs a `colorspace`, a `format`, a `view` or `premultiplied`")
        premultiplied = source.premultiplied if params.premultiplied is None else params.premultiplied
        image = same_size(ctx, premultiplied=premultiplied)
        if params.display or params.view:
            return self._deep_enough(ctx, converted(in_space(image, self._choose_view(ctx))))
        image = in_space(image, ctx.colorspace) if ctx.colorspace else image
        self.steps = conversion(ctx, source, image)
        if not self.steps:
            return image
        image = self._deep_enough(ctx, image)
        kept = source.tags.get("file_colour") or FileColour.of(source)
        return with_file_colour(tagged(converted(image), file_colour=kept))

    def _deep_enough(self, ctx: NodeContext, image: Image) -> Image:
        """Unless the node has a `format`, floats hold linear light above 1, and 16 bits hold HDR."""
        if ctx.format or image.format.is_float or not image.colorimetry:
            return image
        if image.colorimetry.transfer == "linear" and self._passes_white(ctx.inputs[0]):
            return image.replace(format=format_for("float16", image.format.channels))
        if image.colorspace in OWN_SPACES and is_hdr(image):
            return image.replace(format=format_for("uint16", image.format.channels))
        return image

    def _passes_white(self, source: Image) -> bool:
        """Whether the source's largest value is brighter than the white of SDR."""
        if source.colorimetry:
            return is_hdr(source)
        processors = [step.getDefaultCPUProcessor() for step in self.steps if not isinstance(step, str)]
        return any(max(each.applyRGB([1.0] * 3)) > 1.01 for each in processors)

    def _choose_view(self, ctx: NodeContext) -> str:
        """Set the steps. Gives the result's colour space."""
        import PyOpenColorIO as ocio

        config, source = colour_config(), ctx.inputs[0]
        displays = list(config.getDisplaysAll())
        display = self.params.display or config.getDefaultDisplay()
        if display.lower() not in map(str.lower, displays):
            raise ctx.error(f"there is no display '{display}'", "display", fix=suggest(display, displays, "displays"))
        kinds = ocio.VIEW_DISPLAY_DEFINED, ocio.VIEW_SHARED
        views = [view for kind in kinds for view in config.getViews(kind, display)]
        view = self.params.view or config.getDefaultView(display)
        if view.lower() not in map(str.lower, views):
            raise ctx.error(f"'{display}' has no view '{view}'", "view", fix=suggest(view, views, "views"))
        if source.colorspace == "data":
            raise ctx.link_error(0, "is data, which no view shows", fix="Give it the `colorspace` that it is in.")
        scene = in_space(source, ocio.ROLE_SCENE_LINEAR) if source.colorspace in OWN_SPACES else source
        with refusals(ctx, f"the view '{view}' cannot be used", "view"):
            transform = ocio.DisplayViewTransform(config_name(config, scene.colorspace), display, view)
            self.steps = [*conversion(ctx, source, scene), config.getProcessor(transform)]
        shown = config.getDisplayViewColorSpaceName(display, view).replace(ocio.OCIO_VIEW_USE_DISPLAY_NAME, display)
        return ctx.colorspace or _label(in_space(source, CONFIG_PREFIX * (shown.lower() in OWN_SPACES) + shown))

    def code(self, ctx: NodeContext) -> list[Code]:
        have, want, params = ctx.inputs[0], ctx.outputs[0], self.params
        is_sdr = want.colorimetry and not is_hdr(want) and not want.format.is_float
        if is_hdr(have) and is_sdr and not (params.display or params.view):
            fix = "Use a `tonemap` node, or `format: rgba16f` to keep the highlights."
            warn(ctx, f"{want.colorspace} in {want.format} clips the HDR frames at 100 nits", fix, "colorspace")
        same = not self.steps and have.premultiplied == want.premultiplied
        return [define(UNCHANGED=same, KEEPS_GLOW=have.premultiplied and want.premultiplied), *super().code(ctx)]


def _label(shown: Image) -> str:
    """Our own name for a view's colour space, if we have one. One that does not say what it is counts as `srgb`."""
    if not shown.colorimetry:
        return "srgb"
    own = shown.with_colorimetry(shown.colorimetry)
    return shown.colorspace if own.primaries or own.curve else own.colorspace
