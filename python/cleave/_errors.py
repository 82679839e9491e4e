"""The exceptions, and the library's code for each."""


class CleaveError(Exception):
    """The base of cleave's exceptions. Raised as it is, it marks a fault in cleave."""


class SchemeError(CleaveError, ValueError):
    """The scheme is invalid, or the data lacks a key column."""


class UnsupportedTypeError(CleaveError, TypeError):
    """A column's type cannot be a key of this scheme, or cannot be moved."""


class DataError(CleaveError, ValueError):
    """An array, a sample or a packed batch is malformed, or a key or an id has no partition of its own."""


class LimitError(CleaveError, ValueError):
    """There are too many partitions, rows or bytes."""


class OutOfMemoryError(CleaveError, MemoryError):
    """The host or the GPU has no more memory."""


class DeviceError(CleaveError, RuntimeError):
    """There is no usable GPU, or it failed."""


class StreamError(CleaveError, RuntimeError):
    """The stream that was being read failed."""


class ForkError(CleaveError, RuntimeError):
    """This process was forked from one that had used cleave."""


class FileError(CleaveError, OSError):
    """A file or a folder cannot be read, written or used."""


class FrameError(CleaveError, ValueError):
    """A frame is cut, damaged, or for another rank or shuffle. The collector goes on, since it may come again."""


class ShuffleError(CleaveError, RuntimeError):
    """A collector still lacks some frames, or a sender has another schema, scheme or ranks."""


class SkewWarning(UserWarning):
    """A key has more rows than an even partition would, so no boundaries give even partitions."""


# By the cleave_code of cleave.h.
BY_CODE: dict[int, type[Exception]] = {
    1: ValueError,
    2: SchemeError,
    3: UnsupportedTypeError,
    4: DataError,
    5: LimitError,
    6: OutOfMemoryError,
    7: DeviceError,
    8: StreamError,
    9: ForkError,
    10: CleaveError,
    11: TimeoutError,
    12: FileError,
    13: FrameError,
    14: ShuffleError,
}
