"""A move by the caller's own ids."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from device import DeviceColumn, DeviceTable, needs_a_device
from helpers import assert_moved, events, ids_of

import cleave

TABLE = events(1000)
IDS = np.random.default_rng(1).integers(0, 6, len(TABLE))


@pytest.mark.parametrize(
    "ids",
    [
        IDS,
        *(IDS.astype(f"{sign}int{bits}") for sign in ["", "u"] for bits in [8, 16, 32]),
        np.repeat(IDS, 2)[::2],
        IDS.tolist(),
        np.ma.array(IDS),
        pa.array([9, *IDS], pa.uint64())[1:],
        pa.chunked_array([IDS[:300], IDS[300:]]),
        pl.Series(IDS),
        pd.Series(IDS),
    ],
    ids=lambda ids: f"{type(ids).__name__}-{getattr(ids, 'dtype', '')}",
)
def test_ids_of_any_kind(ids):
    parts = cleave.move(TABLE, ids, 7)
    assert_moved(parts, TABLE, IDS, 7)
    assert (parts.fingerprint, parts.label(3)) == ("", 3)


def test_chunks_of_rows_and_of_ids_need_not_line_up():
    table, scheme = pa.concat_tables([events(rows) for rows in [70_000, 10, 80_000]]), cleave.Hash("user", 3)
    assert_moved(cleave.move(table, cleave.route(table, scheme), 3), table, ids_of(table, scheme), 3)


def test_no_rows():
    assert cleave.move(TABLE[:0], [], 2).offsets == [0, 0, 0]


@pytest.mark.parametrize(
    ("error", "message", "ids", "partitions"),
    [
        (cleave.DataError, "row 2 has the id 2,", [0, 1, 2], 2),
        (cleave.DataError, "row 1 has the id -1,", np.array([0, -1, 0], "int8"), 300),
        (cleave.DataError, "row 0 has the id 4294967296,", [2**32, 0, 0], 2),
        (cleave.DataError, "row 1 is null", pa.array([0, None, 0]), 2),
        (cleave.DataError, "row 1 is masked", np.ma.array([0, 0, 0], mask=[0, 1, 0]), 2),
        (cleave.DataError, "more rows than the 2 ids", [0, 0], 2),
        (cleave.DataError, "4 ids for 3 rows", [0] * 4, 2),
        (cleave.DataError, "at least one", [0] * 3, 0),
        (cleave.LimitError, "16777216", [0] * 3, 2**32 + 1),
        (cleave.UnsupportedTypeError, "integers", np.zeros(3), 2),
        (cleave.UnsupportedTypeError, "integers", np.zeros(3, ">i4"), 2),
        (cleave.UnsupportedTypeError, "integers", pa.array([0.0] * 3), 2),
        (cleave.UnsupportedTypeError, "one dimension", np.zeros((3, 1), int), 2),
    ],
)
def test_ids_that_do_not_fit_are_refused(error, message, ids, partitions):
    with pytest.raises(error, match=message):
        cleave.move(TABLE[:3], ids, partitions)


@needs_a_device
@pytest.mark.parametrize("rows_on_device", [False, True])
@pytest.mark.parametrize("kind", [None, "int32", "int64"])
def test_rows_and_ids_may_each_be_on_the_device(rows_on_device, kind):
    ids = DeviceColumn(pa.array(IDS, kind)) if kind else IDS
    parts = cleave.move(DeviceTable(TABLE) if rows_on_device else TABLE, ids, 6)
    assert parts.on_device == rows_on_device
    assert pa.table(parts).rename_columns(TABLE.column_names).equals(TABLE.take(np.argsort(IDS, kind="stable")))


@needs_a_device
def test_an_id_on_the_device_is_checked():
    with pytest.raises(cleave.DataError, match="row 1"):
        cleave.move(DeviceTable(TABLE[:3]), DeviceColumn(pa.array([0, -1, 0], "int32")), 2)
