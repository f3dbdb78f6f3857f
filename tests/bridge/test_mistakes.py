"""A wrong call gets a typed error that says what to do, and leaves everything usable."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import crossframe
from bridge import glhost
from bridge.glhost import buffer, noise, texels, texture
from crossframe import MachineError, UsageError, to_numpy
from crossframe.gl import GL
from crossframe.gl.api import create, ints

ROWS = noise((4, 4, 4))


def refused(message, function, *arguments, **keywords):
    with pytest.raises(UsageError, match=message):
        result = function(*arguments, **keywords)
        result.__enter__()


def test_what_is_no_image(bridge):
    name, cube = texture(ROWS), texture(ROWS, target="CUBE_MAP", face=0)
    squeezed, found = texture(ROWS[..., 0], "compressed_red_rgtc1"), glhost.live_objects()
    for message, value, keywords in [
        ("999 is no texture", 999, {}),
        ("0 is no texture", 0, {}),
        ("until it is first bound", glhost.generate(GL.glGenTextures), {}),
        ("whole number, not a str", "1", {}),
        ("whole number, not a NoneType", None, {}),
        ("cannot be -1", -1, {}),
        ("too large", 2**32 + name, {}),
        ("has no level 1", name, {"level": 1}),
        ("has no level 4294967296", name, {"level": 2**32}),
        ("has no layer 1", name, {"layer": 1}),
        ("no cube map", name, {"face": "+x"}),
        ("needs a `face`", cube, {}),
        ("needs a `face`", cube, {"face": "up"}),
        ("Did you mean 'bottom'", name, {"origin": "botom"}),
        ("Compressed", squeezed, {}),
    ]:
        refused(message, bridge.texture, value, **keywords)
    assert glhost.live_objects() == found
    refused("does not follow from its base level", bridge.texture, texture(ROWS[:1], name=name, level=1), level=1)
    refused("has no storage", bridge.texture, create(GL.glCreateTextures, GL.GL_TEXTURE_2D))
    refused("1D or buffer texture", bridge.texture, create(GL.glCreateTextures, GL.GL_TEXTURE_1D))
    refused(f"There is a texture {name}", bridge.renderbuffer, name)


def test_what_does_not_fit_a_buffer(bridge):
    name = buffer(noise(64))
    for message, arguments, keywords in [
        ("has 64 bytes, but float32 .* needs 68", ("f4", 17), {}),
        ("needs 72", ("f4", (-1, 2)), {"offset": 64}),
        ("offset 2 is misaligned", ("f4",), {"offset": 2}),
        ("cannot be -4", ("f4",), {"offset": -4}),
        ("is no shape", ("f4", (-1, -1)), {}),
        ("is no shape", ("f4", (0, 4)), {}),
        ("bad dtype or shape", ("vec4",), {}),
        ("bad dtype or shape", ("f4", (1.5, 2)), {}),
        ("cannot be shared as object", (object,), {}),
        ("cannot be shared as >f4", (">f4",), {}),
    ]:
        refused(message, bridge.buffer, name, *arguments, **keywords)
    refused("999 is no buffer", bridge.buffer, 999)
    refused("has no storage", bridge.buffer, create(GL.glCreateBuffers))
    shared = bridge.buffer(name)
    GL.glMapNamedBuffer(name, GL.GL_READ_ONLY)
    refused("mapped by GL", shared.map)
    GL.glUnmapNamedBuffer(name)


def test_resized_and_deleted_objects(bridge):
    image, vertices = bridge.texture(texture(ROWS)), bridge.buffer(buffer(noise(64)))
    with bridge.map(image, vertices):
        pass
    texture(ROWS.astype("u2"), "rgba16", name=image.name)
    refused("changed its format", image.map)
    texture(ROWS[:3], name=image.name)
    buffer(np.ones(80, "u1"), name=vertices.name)
    refused("resized from 4x4 to 4x3", image.map)
    refused("resized from 64 to 80 bytes", vertices.map)
    with bridge.map(bridge.texture(image.name), bridge.buffer(vertices.name)) as (pixels, numbers):
        assert_array_equal(to_numpy(pixels), ROWS[2::-1])
        assert int(numbers.sum()) == 80
    GL.glDeleteTextures(1, ints(image.name))
    GL.glDeleteBuffers(1, ints(vertices.name))
    for shared in (image, vertices):
        refused("has been deleted", shared.map)


def test_the_states_of_a_mapping(bridge):
    name = texture(ROWS)
    shared, twin = bridge.texture(name), bridge.texture(name)
    with shared.map() as array:
        assert shared.mapped
        refused("texture .* is already mapped", shared.map)
        refused("Map them together", twin.map)
        refused("still mapped", shared.close)
        refused("still mapped", bridge.close)
        array += 1
    refused("already mapped", bridge.map, shared, shared)
    refused("nothing to map", bridge.map)
    refused("has not shared 1", bridge.map, 1)
    refused("Did you mean 'read'", shared.map, "red")
    refused("2 modes for 1", bridge.map, shared, access=("read", "write"))
    assert not shared.mapped
    shared.close()
    shared.close()
    refused("is closed", shared.map)
    bridge.close()
    assert twin.closed
    refused("this bridge is closed", twin.map)
    refused("this bridge is closed", bridge.texture, name)
    assert_array_equal(texels(name, ROWS), ROWS + 1)


def test_an_exception_while_mapped_is_the_only_one_and_writes_nothing(bridge):
    shared = bridge.texture(texture(ROWS))
    with pytest.raises(KeyError) as caught, shared.map() as array:
        array[...] = 0
        raise KeyError("mine")
    assert caught.value.__context__ is None
    with shared.map("read") as array:
        assert_array_equal(to_numpy(array), ROWS[::-1])


def test_numpy_refuses_writes_that_would_be_lost(bridge):
    if bridge.xp is not np:
        pytest.skip("CuPy has no read-only arrays")
    shared = bridge.texture(texture(ROWS))
    with shared.map("read") as array, pytest.raises(ValueError, match="read-only"):
        array[0] = 0
    with shared.map() as array:
        pass
    with pytest.raises(ValueError, match="read-only"):
        array[0] = 0


def test_what_cannot_be_a_surface(host):
    with crossframe.Bridge(device="cpu") as bridge:
        refused("cannot be a surface", bridge.texture(texture(ROWS[..., :3], "rgb8")).map_surface)
        refused("cannot be a surface", bridge.map_surface, bridge.buffer(buffer(ROWS)))
        shared = bridge.texture(texture(ROWS))
        with pytest.raises(MachineError, match=r"`cpu` was asked for\s+Use `map`"), shared.map_surface():
            pass
        assert not shared.mapped


def test_a_route_that_does_not_work_leaves_nothing_behind(host):
    found = glhost.live_objects()
    refused("there is no route 'fast'", crossframe.Bridge, route="fast")
    with pytest.raises(MachineError, match="the route 'alias' does not work here"):
        crossframe.Bridge(device="cpu", route="alias")
    assert glhost.live_objects() == found
