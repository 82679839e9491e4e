"""A header and a body, which is how rows travel."""

import ctypes
import io
import math
import pickle
from ctypes import c_bool, c_int32, c_void_p, py_object
from typing import Any, ClassVar, Protocol, Self, SupportsIndex, TypeAlias

from cleave._library import HOST, Owned, PackedFields, address_of, call, unsigned, with_gil

_WORTH_A_WRITE = 2**16  # bytes; a smaller body is copied, to go with its header


class _File(Protocol):
    def write(self, data: Any, /) -> int | None: ...


class _Socket(Protocol):
    def sendall(self, data: Any, /) -> None: ...


Writable: TypeAlias = _File | _Socket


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

    _copy: ClassVar[str]  # the function that does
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
        return self._copied(HOST) if self.on_device else self

    def to_device(self, device: int = 0) -> Self:
        """Returns the same with its body on a GPU."""
        return (
            self
            if self.on_device and device == self._device
            else self.to_host()._copied(unsigned("device", device, 31))
        )

    def _copied(self, device: int) -> Self:
        return self._from(self._copy, self._lent(), c_int32(device))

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

    def _given(self) -> _OwnedPacked:
        """Returns a struct for a call to move, which keeps the body alive."""
        given, lent = _OwnedPacked(), self._lent()
        ctypes.memmove(given.address, ctypes.byref(lent), ctypes.sizeof(lent))
        body = self.body if self.on_device else memoryview(self.body)  # which its user cannot release
        if not with_gil("keep", c_bool, c_void_p, py_object)(given, (self.header, body)):
            raise MemoryError
        return given


class Packed(Message):
    """Rows and their schema, as a transport wants them. `pack` makes one, and `unpack` reads it."""

    _copy = "cleave_copy_packed"


class Frame(Message):
    """A piece, or the end of a sender's stream, on its way to a `Collector`."""

    _copy = "cleave_copy_frame"
    owner: int | None = None
    """The rank to send it to. It is None in a frame that was made of a header and a body."""

    def write_to(self, file: Writable) -> None:
        """Writes the frame to a binary file or a socket, for `Collector.receive`. From a GPU it is downloaded first."""
        host = self.to_host()
        if len(host.body) < _WORTH_A_WRITE:
            _write_all(file, host.header + host.body)
        else:
            _write_all(file, host.header)
            _write_all(file, host.body)

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        return *super().__reduce_ex__(protocol), {"owner": self.owner}

    def _copied(self, device: int) -> Self:
        return super()._copied(device)._for(self.owner)

    def _for(self, owner: int | None) -> Self:
        self.owner = owner
        return self


def _write_all(file: Any, data: bytes | memoryview) -> None:
    if hasattr(file, "sendall"):
        file.sendall(data)
        return
    rest = memoryview(data)
    while rest:  # a file with no buffer may take only some
        count = file.write(rest)
        if count is None and isinstance(file, io.RawIOBase):
            raise BlockingIOError("frames cannot be written to a file that does not block")
        rest = rest[len(rest) if count is None else count :]
