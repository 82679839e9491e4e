"""Packing, unpacking and pickling."""

import copy
import gc
import pickle
import weakref

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from device import DeviceBytes, DeviceTable, driver, needs_a_device
from helpers import events, ids_of

import cleave

TABLE, BY_USER = events(3000), cleave.Hash("user", 5)
IDS = ids_of(TABLE, BY_USER)


@pytest.fixture(scope="module")
def frame():
    """Has string views, categoricals and lists. Each of 64 parts has about 4,000 of its rows."""
    row = pl.int_range(256_000, eager=True)
    text = "a text that does not fit a view: " + row.cast(pl.String)
    return pl.DataFrame(
        {"row": row, "text": text, "kind": (row // 4).cast(pl.String).cast(pl.Categorical)}
    ).with_columns(tags=pl.concat_list("text", "text"))


def out_of_band(value):
    buffers = []
    return pickle.dumps(value, 5, buffer_callback=buffers.append), buffers


@pytest.mark.parametrize("protocol", range(2, 6))
def test_a_part_pickles_as_its_own_rows(frame, protocol):
    scheme = cleave.Hash("row", 64)
    want = frame.filter(ids_of(frame, scheme) == 40)
    pickled = pickle.dumps(cleave.partition(frame, scheme)[40], protocol)
    assert pl.DataFrame(pickle.loads(pickled)).equals(want)
    row_bytes = 8 + 3 * (16 + 39) + (4 + 16) + 8  # the number, three texts, a code with its entry, and a list's offset
    assert len(pickled) < len(want) * row_bytes * (1.05 if protocol > 2 else 1.2)


def test_a_compact_part_converts_to_tables_that_are_as_small(frame):
    part = cleave.partition(frame, cleave.Hash("row", 64))[40]
    size = cleave.pack(part).nbytes
    assert len(pickle.dumps(pa.table(part))) > 20 * size
    for convert in [pa.table, pl.DataFrame]:
        assert len(pickle.dumps(convert(part.compact()))) < 1.05 * size
    assert pl.DataFrame(part.compact()).equals(pl.DataFrame(part))


def test_out_of_band_the_body_is_copied_by_neither_side():
    pickled, [body] = out_of_band(cleave.partition(TABLE, BY_USER)[2])
    assert len(pickled) < 300
    table = pa.table(pickle.loads(pickled, buffers=[body]))
    assert table["row"].chunk(0).buffers()[1].address == pa.py_buffer(body).address
    del body
    gc.collect()
    assert table.equals(TABLE.filter(IDS == 2))


@pytest.mark.parametrize("shift", range(3))
def test_a_body_may_lie_at_any_address(shift):
    packed = cleave.pack(TABLE)
    body = memoryview(bytearray(shift) + packed.body)[shift:]
    table = pa.table(cleave.unpack(cleave.Packed(bytearray(packed.header), body)))
    assert table.equals(TABLE)
    assert table["row"].chunk(0).buffers()[1].address % 16 == 0


def test_a_body_lasts_as_long_as_its_rows_and_no_longer():
    packed = cleave.pack(TABLE)
    body = np.array(packed.body)
    table, alive = pa.table(cleave.unpack(cleave.Packed(packed.header, body))), weakref.ref(body)
    del body
    assert alive() is not None
    del table
    assert alive() is None


@pytest.mark.parametrize(
    "table",
    [
        pa.Table.from_batches(TABLE.to_batches(700)).replace_schema_metadata({"from": "here"}),
        TABLE[:0],
        TABLE.rename_columns([""] * 3),
        pa.table({"nulls": pa.nulls(5)}),
        pa.table({"id": pa.array([b"0123456789abcdef"], pa.uuid())}),
    ],
    ids=["chunks", "empty", "unnamed", "no-bytes", "extension"],
)
def test_a_table_comes_back_with_its_schema(table):
    part = cleave.partition(table, cleave.RoundRobin(1))[0]
    for packed in [cleave.pack(table), cleave.pack(part), copy.deepcopy(cleave.pack(table))]:
        assert packed.nbytes == len(packed.header) + len(packed.body)
        assert pa.table(cleave.unpack(packed)).equals(table, check_metadata=True)


def test_a_frame_keeps_its_index():
    frame = pd.DataFrame({"x": [1.5, 2.5]}, index=pd.RangeIndex(7, 9, name="line"))
    pd.testing.assert_frame_equal(pa.table(cleave.unpack(cleave.pack(frame))).to_pandas(), frame)


def test_a_part_of_several_chunks_is_packed_whole():
    table = pa.concat_tables([events(70_000, seed) for seed in range(2)])
    part = pickle.loads(pickle.dumps(cleave.partition(table, BY_USER)[1]))
    assert pa.table(part).equals(table.filter(ids_of(table, BY_USER) == 1))


def test_several_are_joined():
    parts = cleave.partition(TABLE, BY_USER)
    assert pa.table(cleave.unpack(*map(cleave.pack, parts))).equals(TABLE.take(np.argsort(IDS, kind="stable")))


def test_joined_rows_keep_the_body_whose_ordered_dictionary_they_share():
    packed = cleave.pack(pa.table({"d": pa.array(["a"], pa.dictionary(pa.int8(), pa.string(), ordered=True))}))
    bodies = [np.array(packed.body) for _ in range(2)]
    joined = pa.table(cleave.unpack(*(cleave.Packed(packed.header, body) for body in bodies)))
    alive = list(map(weakref.ref, bodies))
    del bodies
    assert (joined["d"].to_pylist(), any(body() is not None for body in alive)) == (["a", "a"], True)
    del joined
    assert [body() for body in alive] == [None, None]


def test_damage_is_an_error():
    packed = cleave.pack(pa.table({"s": ["a", "bc"]}))
    wild = bytearray(packed.body)
    wild[4] = 200
    for header, body in [(packed.header[:-1], packed.body), (b"", b""), (packed.header, b""), (packed.header, wild)]:
        with pytest.raises(cleave.DataError):
            cleave.unpack(cleave.Packed(header, body))
    with pytest.raises(cleave.DataError, match="schema"):
        cleave.unpack(packed, cleave.pack(TABLE))
    with pytest.raises(TypeError, match="list"):
        cleave.unpack([packed])


@needs_a_device
def test_on_a_device_the_body_stays_there():
    want = TABLE.filter(IDS == 3).rename_columns([""] * 3)
    part = cleave.partition(DeviceTable(TABLE), cleave.Hash(1, 5))[3]
    for packed in [cleave.pack(part), cleave.pack(DeviceTable(want))]:
        interface = packed.body.__cuda_array_interface__
        assert driver().read(interface["data"][0], *interface["shape"]) == cleave.pack(want).body
        assert cleave.unpack(packed).on_device
        assert pa.table(cleave.unpack(packed, packed)).equals(pa.concat_tables([want, want]))
        assert packed.to_host().body == cleave.pack(want).body
    again = pickle.loads(pickle.dumps(part))
    assert not again.on_device
    assert pa.table(again).equals(want)


@needs_a_device
def test_a_body_that_is_still_on_its_way_to_the_device_is_waited_for():
    packed = cleave.pack(TABLE)
    part = cleave.unpack(cleave.Packed(packed.header, DeviceBytes(packed.body)))
    assert part.on_device
    assert pa.table(part).equals(TABLE)


@needs_a_device
def test_a_body_goes_to_the_device_and_back():
    packed = cleave.pack(TABLE).to_device()
    assert (packed.on_device, packed.to_device() is packed, cleave.unpack(packed).on_device) == (True, True, True)
    assert packed.to_host().body == cleave.pack(TABLE).body
    with pytest.raises(cleave.DeviceError):
        packed.to_device(99)
