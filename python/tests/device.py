"""Device data, made and read with the CUDA driver alone, as pylibcudf would."""

import ctypes
import functools
import os
from ctypes import byref, c_size_t, c_void_p

import numpy as np
import pyarrow as pa
import pytest
from abi import Array, DeviceArray, Get, Release, Schema, device_array_in, new_capsule, pointer_in

needs_a_device = pytest.mark.skipif("CLEAVE_TEST_DEVICE" not in os.environ, reason="CLEAVE_TEST_DEVICE names no device")

CUDA = 2


class Driver:
    def __init__(self):
        self.library = ctypes.CDLL("libcuda.so.1")
        self.call("cuInit", 0)
        self.call("cuCtxPushCurrent_v2", self.make("cuDevicePrimaryCtxRetain", 0))
        self.stream = self.make("cuStreamCreate", 1)
        self.uploaded = 0  # bytes, which are never freed

    def call(self, function, *arguments):
        assert getattr(self.library, function)(*arguments) == 0, function

    def make(self, function, *arguments):
        self.call(function, byref(made := c_void_p()), *arguments)
        return made

    def upload(self, buffer):
        """Only queues the copy, so a reader that does not wait for it finds garbage."""
        size = c_size_t(buffer.size)
        pinned, address = self.make("cuMemAllocHost_v2", size), self.make("cuMemAlloc_v2", size)
        ctypes.memmove(pinned, buffer.address, buffer.size)
        self.call("cuMemcpyHtoDAsync_v2", address, pinned, size, self.stream)
        self.uploaded += buffer.size
        return address

    def download(self, exported, column, dtype):
        """Returns the values of a fixed-width column of an export."""
        assert (exported.device_type, exported.device_id) == (CUDA, 0)
        self.call("cuStreamWaitEvent", self.stream, c_void_p(exported.sync_event[0]), 0)
        width = np.dtype(dtype).itemsize
        return np.frombuffer(self.read(column.buffers[1] + column.offset * width, column.length * width), dtype)

    def read(self, address, size):
        pinned = self.make("cuMemAllocHost_v2", c_size_t(size))
        self.call("cuMemcpyDtoHAsync_v2", pinned, c_void_p(address), c_size_t(size), self.stream)
        self.call("cuStreamSynchronize", self.stream)
        return ctypes.string_at(pinned, size)


driver = functools.cache(Driver)


class DeviceTable:
    """A batch whose buffers are on the device, and whose columns have no names. It has no dictionaries."""

    def __init__(self, table):
        self.batch = table.to_batches()[0].rename_columns([""] * table.num_columns)

    def __arrow_c_device_array__(self):
        return export_on_device(self, self.batch, self.batch.columns, descendants)


class DeviceColumn:
    def __init__(self, array):
        self.array = array

    def __arrow_c_device_array__(self):
        return export_on_device(self, self.array, [self.array], lambda exported: [exported])


class DeviceBytes:
    """Bytes that are on their way to the device, as CuPy describes them."""

    def __init__(self, data):
        address, stream = driver().upload(pa.py_buffer(data)).value, driver().stream.value
        self.__cuda_array_interface__ = {
            "shape": (len(data),),
            "typestr": "|u1",
            "data": (address, False),
            "stream": stream,
        }


def export_on_device(owner, data, columns, arrays_in):
    schema, capsule = data.__arrow_c_device_array__()
    exported = device_array_in(capsule)
    buffers = (buffer for column in columns for buffer in column.buffers())
    for array in arrays_in(exported.array):
        for k in range(array.n_buffers):
            array.buffers[k] = driver().upload(buffer) if (buffer := next(buffers)) else None
    owner.event = driver().make("cuEventCreate", 0)
    driver().call("cuEventRecord", owner.event, driver().stream)
    exported.device_type, exported.device_id, exported.sync_event = CUDA, 0, ctypes.pointer(owner.event)
    return schema, capsule


def descendants(array):
    for child in array.children[: array.n_children]:
        yield child.contents
        yield from descendants(child.contents)


def counter(name):
    """Reads a counter of the test driver."""
    if os.environ["CLEAVE_TEST_DEVICE"] != "sim":
        pytest.skip("only the test driver counts")
    reply = ctypes.create_string_buffer(1024)
    driver().library.cleave_sim_control(b"counters", reply, c_size_t(len(reply)))
    return int(dict(line.split() for line in reply.value.decode().splitlines())[name])


class DeviceStream:
    """Tables that go to the device one at a time, as an ArrowDeviceArrayStream."""

    def __init__(self, tables):
        self.tables, self.released = [DeviceTable(table) for table in tables], False
        unread = iter(self.tables)

        def move(capsule, name, kind, out):
            ctypes.memmove(out, address := pointer_in(capsule, name), ctypes.sizeof(kind))
            (Schema if kind is Schema else Array).from_address(address).release = None
            return 0

        def get_schema(_, out):
            return move(self.tables[0].batch.schema.__arrow_c_schema__(), b"arrow_schema", Schema, out)

        def get_next(_, out):
            if table := next(unread, None):
                return move(table.__arrow_c_device_array__()[1], b"arrow_device_array", DeviceArray, out)
            Array.from_address(out).release = None
            return 0

        def release(_):
            self.released = True

        self.callbacks = Get(get_schema), Get(get_next), None, Release(release)
        self.struct = (c_void_p * 6)(CUDA, *(ctypes.cast(callback, c_void_p) for callback in self.callbacks))

    def __arrow_c_device_stream__(self):
        return new_capsule(self.struct, b"arrow_device_array_stream", None)
