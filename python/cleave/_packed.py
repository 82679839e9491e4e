"""A header and a body, which is how rows travel."""

import ctypes
import math
import pickle
from ctypes import c_bool, c_void_p, py_object
from typing import Any, Self, SupportsIndex

from cleave._library import Owned, PackedFields, address_of, call, unsigned, with_gil


class _OwnedPacked(Owned):
    def __init__(self) -> None:
        super().__init__(b"cleave_packed")
        self.fields = PackedFields.from_address(self.address)


class _DeviceBytes:
    """A body that the library has put on a GPU."""

    def __init__(self, owner: _OwnedPacked) -> None:
        self._owner = owner
        self.nbytes: int = owner.fields.body_size
        address = owner.fields.body or 0
        self.__cuda_array_interface__ = {
            "version": 3,
            "shape": (self.nbytes,),
            "typestr": "|u1",
            "data": (address, False),
        }


def _host_bytes(owner: _OwnedPacked) -> memoryview:
    body: Any = (ctypes.c_ubyte * owner.fields.body_size).from_address(owner.fields.body or owner.address)
    body.owner = owner
    return memoryview(body).cast("B").toreadonly()


def _span_of(interface: dict[str, Any]) -> tuple[int, int]:
    """Returns the address and the size of an array on a GPU."""
    shape, width = tuple(interface["shape"]), int(interface["typestr"][2:])
    if interface.get("strides") and (len(shape), *interface["strides"]) != (1, width):
        raise ValueError("a body on a GPU must be contiguous")
    return interface["data"][0], math.prod(shape) * width


class Message:
    """A small header on the host, and one body on the host or on a GPU. It pickles, with its body on the host."""

    header: bytes
    body: Any
    """A memoryview on the host, and on a GPU an object with `__cuda_array_interface__`."""

    def __init__(self, header: bytes, body: Any, device: int = 0) -> None:
        """Takes what a transport has received. The body is not copied, and must not change from now on.

        Args:
            body: contiguous bytes of any kind, or an array with `__cuda_array_interface__` on the GPU `device`.
        """
        self.header, self._device = memoryview(header).tobytes(), unsigned("device", device, 31)
        self.on_device = hasattr(body, "__cuda_array_interface__")
        self.body = body if self.on_device else pickle.PickleBuffer(body).raw()

    @property
    def nbytes(self) -> int:
        """The size of the header and the body."""
        return len(self.header) + int(self._lent().body_size)

    def to_host(self) -> Self:
        """Returns the same with its body on the host."""
        return self._from("cleave_download_packed", self._lent()) if self.on_device else self

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        body = self.to_host().body
        return type(self), (self.header, pickle.PickleBuffer(body) if int(protocol) >= 5 else body.tobytes())

    def __repr__(self) -> str:
        return f"<cleave.{type(self).__name__}: {self.nbytes} bytes{' on a GPU' if self.on_device else ''}>"

    @classmethod
    def _from(cls, function: str, *arguments: object) -> Self:
        """Calls a function whose last output is a cleave_packed, and returns that."""
        call(function, *arguments, out := _OwnedPacked())
        body = _DeviceBytes(out) if out.fields.on_device else _host_bytes(out)
        return cls(ctypes.string_at(out.fields.header, out.fields.header_size), body, out.fields.device)

    def _lent(self) -> PackedFields:
        """Returns a struct that is good for as long as this object lasts."""
        fields = PackedFields(address_of(self.header), len(self.header), on_device=self.on_device, device=self._device)
        if self.on_device:
            interface = self.body.__cuda_array_interface__
            (fields.body, fields.body_size), fields.stream = _span_of(interface), interface.get("stream")
        else:
            fields.body, fields.body_size = address_of(self.body), len(self.body)
        return fields

    def _given(self) -> Owned:
        """Returns a struct for a call to move, which keeps the body alive."""
        given, lent = _OwnedPacked(), self._lent()
        ctypes.memmove(given.address, ctypes.byref(lent), ctypes.sizeof(lent))
        body = self.body if self.on_device else memoryview(self.body)  # which its user cannot release
        if not with_gil("keep", c_bool, c_void_p, py_object)(given, (self.header, body)):
            raise MemoryError
        return given


class Packed(Message):
    """Rows and their schema, as a transport wants them. `pack` makes one, and `unpack` reads it."""
