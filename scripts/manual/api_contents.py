"""What stands on each page of the API reference, and what is left out."""

from typing import NamedTuple


class Page(NamedTuple):
    file: str
    title: str
    introduction: str
    names: str
    """In the page's order, each as it follows `crossframe.`."""


def _in(package: str, names: str) -> str:
    return "".join(f" {package}.{name} " for name in names.split())


INTRODUCTION = """\
Every name that Crossframe exports, by purpose. The names below follow `crossframe.`, so `gl.Texture` is imported by
`from crossframe.gl import Texture`. [Compatibility](compatibility.md) says what is promised about them. A member that
these pages leave out is there for the engine, and your code should not need it. A name in italics is not imported: it
is a contract to fulfil, or an object that a method gives."""

PAGES = (
    Page(
        "pipelines.md",
        "Running pipelines",
        "Render a pipeline, or get its frames. [Pipelines from Python](../../guides/library.md) is the guide.",
        "open_pipeline Pipeline RenderedFrame Summary Processor Dataset Origin",
    ),
    Page(
        "arrays.md",
        "Pictures and arrays",
        "The types that describe what a link carries, and functions that work alike on CuPy and NumPy arrays.",
        "Array namespace to_numpy as_array to_float store convert Image Format FORMATS FormatName format_for "
        "MAX_FRAME_SIDE Colorimetry colour_config ArrayType SoundType",
    ),
    Page(
        "nodes.md",
        "Writing nodes",
        "A node's base classes, its parameters, and what the engine gives it. The guides are\n"
        "[Writing nodes](../../guides/writing-nodes.md) and [Writing GL nodes](../../guides/gl-nodes.md).",
        "Node NodeContext Frame PixelEffect Params InputFile AnyPath Size Rate Colour Colorspace Measured Animated "
        "ArrayKeys UserCode users_code Lender Source EndOfStream Timeline TimeMap MappedInputs Part Packing Wire",
    ),
    Page(
        "abilities.md",
        "The contracts of node abilities",
        "A node gains an ability by defining the members that are listed under it. The headings only name the\n"
        "abilities: there is nothing to import or inherit. [Node abilities](../abilities.md) helps you to choose.",
        _in("node.abilities", "TakesArrays Listens ExtraInputs MeasuresInput MapsTime Neighbours Delay Pure Batch")
        + _in("node.abilities", "InPlace SharedMemory HostWork Live")
        + _in("realtime", "LiveSource")
        + _in("node.abilities", "CallerInput Joinable OwnParameters"),
    ),
    Page(
        "gl.md",
        "OpenGL",
        "Shaders, textures, buffers and contexts, from `crossframe.gl`. Make and use each object while its context is\n"
        "current, as it is in a GL node's methods. [Writing GL nodes](../../guides/gl-nodes.md) is the guide.",
        _in("gl", "Code Program Uniform PixelPass Execution Sampling Filter Wrap Texture BufferRange Buffer Slot")
        + _in("gl", "TextureName GLObject framebuffer GL create delete query check_gl internal_format")
        + _in("gl", "Context HeadlessContext WindowContext list_devices EglDevice EGL"),
    ),
    Page(
        "interop.md",
        "Interop",
        "Share memory with [your own GL program](../../guides/bridge.md), with\n"
        "[Vulkan and Direct3D 12](../../guides/external.md), or with\n"
        "[another process](../../guides/sharing-frames.md), and trace [shadow rays](../../guides/shadows.md).",
        "Bridge interop.shared.SharedImage interop.shared.SharedBuffer cuda.surface.Surface "
        "ExternalMemory ExternalSemaphore"
        + _in("external", "ExternalImage ExternalBuffer ExternalFormat external_format")
        + "Receiver ReceivedFrame stream.describe_stream stream.Publisher trace_shadows ShadowTracer Machine",
    ),
    Page(
        "cuda.md",
        "CUDA and staging",
        "Devices and shareable memory through CUDA's driver API, and [pinned staging](../../guides/staging.md).",
        _in("cuda", "list_devices DeviceInfo Device Allocation driver call")
        + "Staging"
        + _in("cuda.staging", "HostBuffer GpuBuffer Counter Alignment StagingRing slot_stride"),
    ),
    Page(
        "media.md",
        "Media",
        "Read and write images, video and sound with no pipeline, from `crossframe.media`.",
        _in("media", "read_image probe_image write_image write_layers IMAGE_KINDS Pattern JpegEncoder")
        + _in("media", "iter_frames open_clip open_reader Times Cut Address LiveReader")
        + _in(
            "media", "choose_encoding Encoding VideoWriter LiveVideoWriter SegmentWriter SegmentJoiner VIDEO_SUFFIXES"
        )
        + _in("media", "read_audio Sound AudioTrack AudioReader SoundWriter")
        + _in("media", "recode resize Fit is_opaque srgb_encode srgb_decode utf8_path"),
    ),
    Page(
        "testing.md",
        "Comparing pictures",
        "The comparison behind [visual regression tests](../../guides/testing.md), from `crossframe.testing`.",
        _in("testing", "compare Limits Comparison Failure"),
    ),
    Page(
        "errors.md",
        "Errors and warnings",
        "Catch `CrossframeError` for any failure that Crossframe reports, or one of its subclasses for one kind.",
        "CrossframeError PipelineError ShaderError NodeError MachineError DriverError UsageError StreamError "
        "StreamTimeout media.EncodingError CrossframeWarning FallbackWarning Location suggest",
    ),
)

UNEXPORTED = ("node.", "realtime.", "interop.", "cuda.surface.")
"""The modules of those entries that nobody imports: contracts, and objects that only a method gives."""

ADAPTERS = ("ReleasedNode", "ReleasedContext")
"""Bases that only keep an earlier release's packs working."""

PLUMBING = {
    **dict.fromkeys(("Processor", "Dataset", "NodeContext", "Frame", "ReceivedFrame"), "__init__"),
    **dict.fromkeys(("SharedImage", "SharedBuffer", "Surface", "ExternalImage", "ExternalBuffer"), "__init__"),
    **dict.fromkeys(("HostBuffer", "GpuBuffer", "Counter", "RenderedFrame", "Summary"), "__init__"),
    "Pipeline": "__init__ document settings",
    "PixelEffect": "describe setup process takes_slot gives_slot",
    "PixelPass": "context compute",
    "Context": "__init__ owner objects reclaim shared",
    "HeadlessContext": "reclaim display",
    "WindowContext": "reclaim",
    "Machine": "owner refusals paired_device token choose_route channel",
    "CrossframeError": "show_cause",
    "Comparison": "__init__ marks",
    "Limits": "settled",
    "Params": "model_config",
    "UserCode": "__init__ home folder pipeline_folder",
    "Timeline": "__init__ other_sources",
    "Encoding": "__init__ hwaccel is_y4m configure tag",
    "LiveReader": "feed pictures",
    "LiveVideoWriter": "write_packed",
    "Address": "__init__ parts",
}
"""For each class, the members that only the engine uses. With `__init__`, only the engine makes the object."""
