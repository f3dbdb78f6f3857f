"""Textures and renderbuffers as arrays."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import crossframe
from bridge import glhost
from bridge.glhost import Host, noise, texels, texture
from crossframe import to_numpy
from crossframe.gl import GL
from crossframe.gl.api import create, ints, query
from support import ROUTES

pytestmark = pytest.mark.filterwarnings("error::crossframe.FallbackWarning")

DEPTHS = {"8": "u1", "16": "u2", "16f": "f2", "32f": "f4", "8_snorm": "i1", "16_snorm": "i2"}
DEPTHS |= {"8ui": "u1", "8i": "i1", "16ui": "u2", "16i": "i2", "32ui": "u4", "32i": "i4"}


@pytest.fixture(scope="module")
def bridge():
    """One for the module, because each bridge begins with a trial transfer."""
    host = Host()
    with crossframe.Bridge() as bridge:
        bridge.host = host
        yield bridge
    host.close()


@pytest.fixture(autouse=True)
def current(bridge):
    bridge.host.make_current()
    yield
    bridge.host.make_current()


def swap(shared, new):
    """Put `new` in, and give what was there."""
    with shared.map() as array:
        assert (array.shape, array.dtype) == (new.shape, new.dtype) == (shared.shape, shared.dtype)
        assert array.flags.c_contiguous
        old = to_numpy(array).copy()
        array[...] = crossframe.as_array(np.ascontiguousarray(new), crossframe.namespace(array))
    return old


def check_both_ways(bridge, format, shape, dtype, origin="top"):
    before, after = noise(shape, dtype, 1), noise(shape, dtype, 2)
    name, order = texture(before, format), -1 if origin == "top" else 1
    with bridge.texture(name, origin=origin) as shared:
        assert_array_equal(swap(shared, after), before[::order])
    assert_array_equal(texels(name, after, format), after[::order])


@pytest.mark.parametrize("depth", DEPTHS)
@pytest.mark.parametrize("base", ["r", "rg", "rgb", "rgba"])
def test_every_plain_format_keeps_its_own_type(bridge, base, depth):
    check_both_ways(bridge, base + depth, (3, 5) if base == "r" else (3, 5, len(base)), DEPTHS[depth])


@pytest.mark.parametrize(("format", "channels"), [("rgba", 4), ("rgb", 3), ("srgb8_alpha8", 4), ("srgb8", 3)])
def test_unsized_and_srgb_formats_give_the_stored_bytes(bridge, format, channels):
    check_both_ways(bridge, format, (3, 5, channels), "u1")


@pytest.mark.parametrize("route", ROUTES)
def test_every_route_gives_the_same_rows(route):
    with crossframe.Bridge(route=route) as bridge:
        for origin in ("top", "bottom"):
            for width in (1, 3, 5, 410):
                for format, channels, dtype in (("r8", (), "u1"), ("rg8", (2,), "u1"), ("rgba16f", (4,), "f2")):
                    check_both_ways(bridge, format, (7, width, *channels), dtype, origin)
            check_both_ways(bridge, "rgba32f", (7, 33, 4), "f4", origin)
            if route != "register-image":
                check_both_ways(bridge, "rgba", (7, 33, 4), "u1", origin)
                check_both_ways(bridge, "rgb16i", (7, 33, 3), "i2", origin)
        shared = bridge.texture(texture(noise((2, 3, 4))))
        assert (shared.route, shared.size, shared.format) == (route, (3, 2), "rgba8")


@pytest.mark.parametrize(
    ("format", "pixel", "dtype"),
    [
        ("rgb10_a2", (65535, 0, 21845, 43690), "u2"),  # 341/1023 and 2/3 of full scale
        ("rgb10_a2ui", (1023, 0, 341, 2), "u2"),
        ("r11f_g11f_b10f", (1.5, 0.25, 96), "f2"),
        ("rgb9_e5", (1.5, 0.25, 96), "f2"),
        ("rgb565", (255, 85, 0), "u1"),
        ("rgba4", (17, 34, 255, 0), "u1"),
    ],
)
def test_packed_formats_widen(bridge, format, pixel, dtype):
    before, after = np.zeros((2, 2, 3, len(pixel)), dtype)
    before[0, 1] = after[0, 2] = pixel
    name = texture(before, format)
    assert_array_equal(swap(bridge.texture(name), after), before[::-1])
    assert_array_equal(texels(name, after, format), after[::-1])


@pytest.mark.parametrize("format", ["component", "component16", "component24", "component32f"])
def test_depth_is_float(bridge, format):
    before, after = (abs(noise((3, 5), "f4", seed)) / 2 for seed in (1, 2))
    name = texture(before, f"depth_{format}")
    assert_allclose(swap(bridge.texture(name), after), before[::-1], atol=2**-15)
    assert_allclose(texels(name, after, "depth"), after[::-1], atol=2**-15)


@pytest.mark.parametrize("samples", [0, 4])
@pytest.mark.parametrize("format", ["depth24_stencil8", "depth32f_stencil8", "depth_component"])
def test_a_depth_renderbuffer_keeps_its_stencil(bridge, format, samples):
    name, has_stencil = glhost.renderbuffer(format, 5, 3, samples), "stencil" in format
    shared, after = bridge.renderbuffer(name), abs(noise((3, 5), "f4")) / 2
    with glhost.drawing_into(name, "DEPTH_STENCIL_ATTACHMENT" if has_stencil else "DEPTH_ATTACHMENT"):
        GL.glClearBufferfi(GL.GL_DEPTH_STENCIL, 0, 0.25, 77)
        assert_allclose(swap(shared, after), 0.25, atol=1e-6)
        assert_allclose(swap(shared, after), after, atol=1e-6)
        if has_stencil and not samples:
            stencil = np.zeros((3, 5), "u1")
            GL.glReadPixels(0, 0, 5, 3, GL.GL_STENCIL_INDEX, GL.GL_UNSIGNED_BYTE, stencil.ctypes)
            assert_array_equal(stencil, 77)


@pytest.mark.parametrize("format", ["rgba8", "srgb8_alpha8"])
@pytest.mark.parametrize("kind", ["renderbuffer", "multisampled renderbuffer", "multisampled texture"])
def test_what_was_drawn_arrives_top_first(bridge, kind, format):
    if is_texture := kind.endswith("texture"):
        name = glhost.generate(GL.glGenTextures)
        GL.glBindTexture(GL.GL_TEXTURE_2D_MULTISAMPLE, name)
        GL.glTexImage2DMultisample(GL.GL_TEXTURE_2D_MULTISAMPLE, 4, glhost.enum(format), 5, 3, True)
    else:
        name = glhost.renderbuffer(format, 5, 3, 4 * kind.startswith("multi"))
    with glhost.drawing_into(name, is_texture=is_texture):
        GL.glClearColor(0.2, 0.4, 0.6, 1)
        GL.glClear(GL.GL_COLOR_BUFFER_BIT)
        GL.glEnable(GL.GL_SCISSOR_TEST)
        GL.glScissor(0, 0, 2, 1)
        GL.glClearColor(1, 0, 0, 0)
        GL.glClear(GL.GL_COLOR_BUFFER_BIT)
    drawn, after = np.full((3, 5, 4), (51, 102, 153, 255), "u1"), noise((3, 5, 4))
    drawn[2, :2] = 255, 0, 0, 0
    shared = bridge.texture(name) if is_texture else bridge.renderbuffer(name)
    assert_array_equal(swap(shared, after), drawn)
    GL.glDisable(GL.GL_SCISSOR_TEST)
    again = bridge.texture(name) if is_texture else bridge.renderbuffer(name)
    assert_array_equal(swap(again, after), after)


@pytest.mark.parametrize("route", [pytest.param("bounce", marks=pytest.mark.gpu), "auto"])
def test_levels_layers_and_faces_are_separate(route):
    with crossframe.Bridge(route=route) as bridge:
        for target, layers, place, index in [
            ("2D_ARRAY", 3, {"layer": 2}, 2),
            ("CUBE_MAP", 6, {"face": "-y"}, 3),
            ("CUBE_MAP_ARRAY", 12, {"layer": 1, "face": "+z"}, 10),
            ("3D", 3, {"layer": 1}, 1),
        ]:
            name = create(GL.glCreateTextures, glhost.enum(f"TEXTURE_{target}"))
            if target == "CUBE_MAP":
                GL.glTextureStorage2D(name, 2, GL.GL_RGBA8, 8, 8)
            else:
                GL.glTextureStorage3D(name, 2, GL.GL_RGBA8, 8, 8, layers * (2 if target == "3D" else 1))
            stack, after = noise((layers, 4, 4, 4), seed=1), noise((4, 4, 4), seed=2)
            GL.glTextureSubImage3D(name, 1, 0, 0, 0, 4, 4, layers, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, stack.ctypes)
            assert_array_equal(swap(bridge.texture(name, level=1, **place), after), stack[index, ::-1], target)
            stack[index] = after[::-1]
            assert_array_equal(texels(name, stack, level=1), stack, target)


def test_two_levels_of_a_texture_map_together(bridge):
    big = noise((4, 6, 4))
    name = texture(big)
    GL.glGenerateMipmap(GL.GL_TEXTURE_2D)
    with bridge.map(bridge.texture(name), bridge.texture(name, level=1), access=("read", "write")) as (source, half):
        half[...] = source[::2, ::2]
    assert_array_equal(texels(name, big[::2, ::2], level=1), big[1::2, ::2])
    assert_array_equal(texels(name, big), big)


def test_a_rectangle_texture(bridge):
    before, after = noise((2, 3, 5, 4))
    name = texture(before, target="RECTANGLE")
    assert_array_equal(swap(bridge.texture(name), after), before[::-1])
    assert_array_equal(texels(name, after), after[::-1])


@pytest.mark.parametrize("how", ["uploaded", "resized and back", "mipmapped", "deleted and made again"])
@pytest.mark.parametrize("format", ["rgba8", "srgb8_alpha8"])
def test_storage_may_be_made_anew_at_the_same_size(bridge, format, how):
    """Many programs upload each frame with glTexImage2D."""
    frames = noise((7, 64, 200, 4))
    name = texture(frames[0], format)
    shared = bridge.texture(name)
    for before, after in itertools.pairwise(frames):
        if how == "resized and back":
            texture(frames[0, :9], format, name=name)
            GL.glFinish()
            texture(frames[1], format)
        elif how == "deleted and made again":
            GL.glDeleteTextures(1, ints(name))
            if texture(frames[0], format) != name:
                return  # this driver does not use names again, so the deletion is seen
        if how == "mipmapped":
            GL.glGenerateMipmap(GL.GL_TEXTURE_2D)
        texture(before, format, name=name)
        assert_array_equal(swap(shared, after), before[::-1])
        assert_array_equal(texels(name, after, format), after[::-1])


@pytest.mark.parametrize("case", ["added later", "base level", "lone level"])
def test_levels_of_a_mutable_texture(bridge, case):
    big, (before, after) = noise((8, 8, 4)), noise((2, 4, 4, 4), seed=1)
    name = glhost.generate(GL.glGenTextures) if case == "lone level" else texture(big)
    if case == "added later":
        swap(bridge.texture(name), big)
    texture(before, name=name, level=1)
    if case == "base level":
        texture(big[:2, :2], name=name, level=2)
        GL.glTexParameteri(GL.GL_TEXTURE_2D, GL.GL_TEXTURE_BASE_LEVEL, 1)
    assert_array_equal(swap(bridge.texture(name, level=1), after), before[::-1])
    assert_array_equal(texels(name, after, level=1), after[::-1])


@pytest.mark.parametrize("format", ["rgba8", "rgba8ui"])
def test_a_texture_that_could_not_be_sampled_is_shared_and_keeps_its_parameters(bridge, format):
    before, after = noise((2, 4, 4, 4))
    name = texture(before, format)
    wanted = {"BASE_LEVEL": 1, "MIN_FILTER": GL.GL_LINEAR_MIPMAP_LINEAR, "MAG_FILTER": GL.GL_LINEAR}
    for key, value in wanted.items():
        GL.glTextureParameteri(name, glhost.enum(f"TEXTURE_{key}"), value)
    assert_array_equal(swap(bridge.texture(name), after), before[::-1])
    assert_array_equal(texels(name, after, format), after[::-1])
    assert {key: query(GL.glGetTextureParameteriv, name, glhost.enum(f"TEXTURE_{key}")) for key in wanted} == wanted


def test_a_texture_view(bridge):
    stack, after = noise((3, 4, 4, 4)), noise((4, 4, 4))
    name, view = create(GL.glCreateTextures, GL.GL_TEXTURE_2D_ARRAY), glhost.generate(GL.glGenTextures)
    GL.glTextureStorage3D(name, 2, GL.GL_RGBA8, 8, 8, 3)
    GL.glTextureSubImage3D(name, 1, 0, 0, 0, 4, 4, 3, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, stack.ctypes)
    GL.glTextureView(view, GL.GL_TEXTURE_2D, name, GL.GL_RGBA8, 1, 1, 2, 1)
    assert_array_equal(swap(bridge.texture(view), after), stack[2, ::-1])
    assert_array_equal(texels(name, stack, level=1), [*stack[:2], after[::-1]])


def test_a_read_mapping_writes_nothing_back(bridge):
    before, meanwhile = noise((2, 3, 5, 4))
    name = texture(before)
    with bridge.texture(name).map("read"):
        texture(meanwhile, name=name)
    assert_array_equal(texels(name, before), meanwhile)
