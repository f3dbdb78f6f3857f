"""Buffers as arrays."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import crossframe
from bridge.glhost import buffer, contents, noise, texels, texture
from crossframe import to_numpy
from crossframe.gl import GL
from crossframe.gl.api import create
from support import ROUTES

BUFFER_ROUTES = [route for route in ROUTES if "register-image" not in str(route)]


@pytest.mark.parametrize("route", BUFFER_ROUTES)
def test_buffers_of_any_use_change_in_place(host, route):
    with crossframe.Bridge(route=route) as bridge:
        for target in ("ARRAY", "UNIFORM", "SHADER_STORAGE", "PIXEL_PACK", "DRAW_INDIRECT", "TEXTURE"):
            values = np.arange(30, dtype="f4")
            name = buffer(values, f"{target}_BUFFER")
            shared = bridge.buffer(name, "float32", (-1, 4), offset=4)
            assert (shared.shape, shared.route) == ((7, 4), route)
            for _ in range(3):
                with shared.map() as array:
                    assert_array_equal(to_numpy(array), values[1:29].reshape(7, 4))
                    array *= 2
                values[1:29] *= 2
                assert_array_equal(contents(name, values), values)


def test_by_default_a_buffer_is_all_its_bytes(bridge):
    values = noise(16385)
    with bridge.buffer(buffer(values)).map("read") as array:
        assert_array_equal(to_numpy(array), values)


def test_two_parts_of_a_buffer_and_a_texture_map_together(bridge):
    values, pixels = np.zeros(8, "i4"), np.zeros((1, 4), "i4")
    name, image = buffer(values), texture(pixels, "r32i")
    parts = bridge.buffer(name, "i4", 4), bridge.buffer(name, "i4", 4, offset=16), bridge.texture(image)
    with bridge.map(*parts, access="write") as arrays:
        for number, array in enumerate(arrays, 1):
            array[...] = number
    parts[0].close()
    with parts[1].map() as array:
        array += 5
    assert contents(name, values).tolist() == [1] * 4 + [7] * 4
    assert_array_equal(texels(image, pixels, "r32i"), 3)


def test_immutable_storage_that_the_host_cannot_write(bridge):
    values, name = np.arange(4, dtype="u4"), create(GL.glCreateBuffers)
    GL.glNamedBufferStorage(name, values.nbytes, values.ctypes, 0)
    with bridge.buffer(name, "uint32").map() as array:
        array += 1
    assert contents(name, values).tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize("how", ["orphaned", "deleted and made again"])
def test_storage_may_be_made_anew_at_the_same_size(bridge, how):
    values = np.zeros(1000, "i4")
    name = buffer(values)
    shared = bridge.buffer(name, "i4")
    for index in range(1, 20):
        if how != "orphaned":
            GL.glDeleteBuffers(1, crossframe.gl.api.ints(name))
            if buffer(values) != name:
                return  # this driver does not use names again, so the deletion is seen
        buffer(values + index, name=name)
        with shared.map() as array:
            array *= 2
        assert_array_equal(contents(name, values), 2 * index)
