"""cuDF as input. It needs a real GPU, so stand-ins have those of its habits that matter here."""

import sys
import types

import pandas as pd
import pyarrow as pa
import pytest
from device import DeviceTable, counter, needs_a_device
from helpers import events, ids_of, snippets

import cleave

pytestmark = needs_a_device


def unnamed(data_type):
    if pa.types.is_struct(data_type):
        return pa.struct([("", unnamed(field.type)) for field in data_type])
    if pa.types.is_list(data_type):
        return pa.list_(unnamed(data_type.value_type))
    return pa.timestamp(data_type.unit) if pa.types.is_timestamp(data_type) else data_type


class Column:
    """It has a categorical's codes alone, and no names or time zones."""

    def __init__(self, array):
        self.array = array.indices if pa.types.is_dictionary(array.type) else array.view(unnamed(array.type))

    def offset(self):
        return self.array.offset

    def children(self):
        return []

    def copy(self):
        return Column(self.array.take(list(range(len(self.array)))))

    def exported(self):
        """A slice has its own values, and the validity of the rows at the start of the whole."""
        if self.offset() == 0:
            return self.array
        validity, values = self.array.buffers()
        values = values[self.offset() * self.array.type.byte_width :]
        return pa.Array.from_buffers(self.array.type, len(self.array), [validity, values])


class Table:
    def __init__(self, columns):
        self.columns = lambda: columns

    def __arrow_c_device_array__(self):
        arrays = [column.exported() for column in self.columns()]
        tables.append(DeviceTable(pa.table(arrays, names=[""] * len(arrays))))
        return tables[-1].__arrow_c_device_array__()


tables = []  # each holds the event of its export


class StructDtype:
    def __init__(self, data_type):
        self.fields = {field.name: dtype_of(field.type) for field in data_type}


class ListDtype:
    def __init__(self, data_type):
        self.element_type = dtype_of(data_type.value_type)


def dtype_of(data_type):
    if pa.types.is_nested(data_type):
        return (StructDtype if pa.types.is_struct(data_type) else ListDtype)(data_type)
    return data_type.to_pandas_dtype()


class DataFrame(pd.DataFrame):
    @property
    def _constructor(self):
        return DataFrame

    @property
    def dtypes(self):
        return {k: dtype_of(t.pyarrow_dtype) if isinstance(t, pd.ArrowDtype) else t for k, t in super().dtypes.items()}

    def astype(self, dtypes):
        return DataFrame(pd.DataFrame(self).astype(dtypes))

    def to_pylibcudf(self):
        return Table([Column(pa.array(self[name])) for name in self.columns]), {}

    def __arrow_c_stream__(self):
        raise AssertionError("the frame went to the host")


@pytest.fixture(autouse=True)
def _cudf(monkeypatch):
    cudf = types.SimpleNamespace(DataFrame=DataFrame, StructDtype=StructDtype, ListDtype=ListDtype)
    cudf.RangeIndex, cudf.CategoricalDtype = pd.RangeIndex, pd.CategoricalDtype
    monkeypatch.setitem(sys.modules, "cudf", cudf)
    monkeypatch.setitem(sys.modules, "pylibcudf", types.SimpleNamespace(Table=Table))


def frame_of(table):
    return DataFrame(table.to_pandas(types_mapper=pd.ArrowDtype))


def test_a_frame_stays_on_the_device():
    table, scheme = events(20_000), cleave.Hash(["city", "user"], 4)
    cleave.route(frame_of(table), scheme)  # which opens the device
    before = counter("download_bytes")
    parts = cleave.partition(frame_of(table), scheme)
    assert parts.on_device
    assert counter("download_bytes") - before < len(table)
    assert pa.table(parts[1]).equals(table.filter(ids_of(table, scheme) == 1))


def test_the_example_of_the_docs():
    table = events(2000).rename_columns({"user": "user_id"})
    pylibcudf = types.SimpleNamespace(Table=types.SimpleNamespace(from_arrow=lambda part: part))
    names = {"cleave": cleave, "pylibcudf": pylibcudf, "cudf_frame": frame_of(table)}
    exec(snippets("python.md", "python")["On a GPU"], names)
    assert names["table"].on_device
    assert pa.table(names["table"]).equals(table.filter(ids_of(table, cleave.Hash("user_id", 64, like="cudf")) == 7))


def test_a_frame_keeps_its_field_names_and_time_zones():
    when = pa.timestamp("us", "Asia/Kolkata")
    visits = pa.list_(pa.struct([("page", pa.string()), ("at", when)]))
    table = pa.table({"at": pa.array([1, 2], when), "visits": pa.array([[{"page": "a", "at": 3}], []], visits)})
    assert pa.table(cleave.partition(frame_of(table), cleave.RoundRobin(1))).equals(table)


def test_a_categorical_key_is_placed_by_its_values():
    values, scheme = [7, 7, 1000, 30, 1000, 41, 52], cleave.Hash("k", 64)
    ids = cleave.route(DataFrame({"k": pd.Categorical(values)}), scheme)
    assert pa.chunked_array(ids).to_pylist() == ids_of(pa.table({"k": values}), scheme).tolist()


@pytest.mark.parametrize("names", [[None], ["id"], ["k"], ["id", None]])
def test_an_index_moves_with_its_rows_as_that_of_pandas_does(names):
    levels = pd.MultiIndex.from_arrays([[5, 3, 9], [1, 2, 0]][: len(names)], names=names)
    on_host = pd.DataFrame({"k": [1, 2, 3]}, index=levels if len(names) > 1 else levels.get_level_values(0))
    frame = DataFrame(on_host)
    got, want = (pa.table(cleave.partition(data, cleave.RoundRobin(2))).to_pydict() for data in [frame, on_host])
    assert got == want
    assert list(frame.columns) == ["k"]


@pytest.mark.parametrize("index", [pd.RangeIndex(3), pd.RangeIndex(100, 103), pd.RangeIndex(3, name="id")], ids=str)
def test_a_range_index_is_a_column_unless_it_is_only_positions(index):
    on_host = pd.DataFrame({"k": [1, 2, 3]}, index)
    got, want = (pa.table(cleave.partition(f, cleave.RoundRobin(2))).to_pydict() for f in [DataFrame(on_host), on_host])
    assert got == want


def test_a_stream_drops_the_positions_of_every_frame():
    frames = [DataFrame({"k": [1, 2, 3]}, index) for index in [pd.RangeIndex(3), pd.RangeIndex(3, 6), [6, 7, 9]]]
    pieces = cleave.stream(frames, cleave.RoundRobin(1))
    assert pa.concat_tables(map(pa.table, pieces)).to_pydict() == {"k": [1, 2, 3] * 3}


def test_a_join_on_the_device_takes_only_keys_that_need_no_converting():
    left, right = pa.table({"a": pa.array(range(50), pa.int32())}), pa.table({"b": range(50)})
    ours, theirs = cleave.copartition([frame_of(left), right], cleave.Hash("k", 4), keys=["a", "b"])
    assert (ours.on_device, theirs.on_device) == (True, False)
    assert pa.table(ours)["a"].to_pylist() == pa.table(theirs)["b"].to_pylist() != list(range(50))
    with pytest.raises(cleave.UnsupportedTypeError, match="int32 and int64"):
        cleave.copartition([frame_of(left), frame_of(right)], cleave.Hash("k", 4, like="cudf"), keys=["a", "b"])


def test_a_slice_keeps_its_own_nulls():
    whole = pa.array([i if i % 3 else None for i in range(100)])
    for data in [Table([Column(whole[5:])]), frame_of(pa.table({"0": whole[5:]}))]:
        assert pa.table(cleave.partition(data, cleave.RoundRobin(1)))[0].to_pylist() == whole[5:].to_pylist()
