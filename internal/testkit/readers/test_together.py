"""Files from different writers and ages read as one table, and what its outputs say of themselves is true."""

import datetime as dt
import json
import struct
from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from splits import FORMATS, RefusedError, cleave, read, split


@pytest.fixture
def source(tmp_path):
    (tmp_path / "in").mkdir()
    return tmp_path / "in"


def split_by_k(source, *flags):
    return split(source, source.parent / "out", "--hash", "k", "-n", 3, *flags)


def rows_of(files):
    return sorted((row for file in files for row in read(file).to_pylist()), key=lambda row: row["k"])


def frame_of(files):
    frames = [pd.read_parquet(file) if file.suffix == ".parquet" else read(file).to_pandas() for file in files]
    return pd.concat(frames).sort_values(frames[0].columns[0])


def table(k):
    return pa.table(
        {
            "k": [k, k + 1],
            "text": ["a", None],
            "kind": pa.array(["x", f"y{k}"]).dictionary_encode(),
            "tags": [["a", None], None],
            "point": [{"x": 1, "name": "p"}, None],
            "price": [Decimal("1.25"), None],
            "at": pa.array([dt.datetime(2024, 2, 29, tzinfo=dt.UTC), None], pa.timestamp("ms", "UTC")),
            "day": [dt.date(1000, 1, 1), None],
        }
    )


@pytest.mark.parametrize("form", FORMATS)
def test_one_frame_from_every_writer(source, form):
    pq.write_table(table(0), source / "pyarrow")
    pl.from_arrow(table(2)).write_parquet(source / "polars")
    pl.from_arrow(table(4)).write_ipc(source / "polars-ipc")
    table(6).to_pandas().to_parquet(source / "pandas")
    duckdb.from_arrow(table(8)).write_parquet(str(source / "duckdb"))
    files = split_by_k(source, "--format", form)
    assert rows_of(files) == [row for k in range(0, 10, 2) for row in table(k).to_pylist()]
    assert frame_of(files)["k"].tolist() == list(range(10))
    assert sum((pl.read_parquet if form == "parquet" else pl.read_ipc)(file).height for file in files) == 10


def test_an_evolving_table_is_what_pyarrow_and_duckdb_make_of_it(source):
    tables = [
        pa.table({"k": pa.array([1], pa.int32()), "v": pa.nulls(1), "s": [{"a": 1}], "d": [Decimal("1.5")]}),
        pa.table({"v": ["x"], "k": [2], "s": [{"a": 0.5, "b": [1]}], "d": [Decimal("100.25")], "new": [True]}),
        pa.table({"k": pa.array([3], pa.uint8()), "v": pa.array(["y"], pa.large_string())}),
    ]
    for i, one in enumerate(tables):
        pq.write_table(one, source / f"{i}.parquet")
    files = split_by_k(source)
    want = pa.concat_tables(tables, promote_options="permissive")
    assert (read(files[0]).schema, rows_of(files)) == (want.schema, want.to_pylist())
    query = "from read_parquet('{}/*.parquet', union_by_name = {}) order by k"
    got = duckdb.sql(query.format(files[0].parent, False)).fetchall()
    assert got == duckdb.sql(query.format(source, True)).fetchall()


def test_a_vector_that_some_files_lack(source):
    pq.write_table(pa.table({"k": [1, 2, 3]}), source / "a")
    pq.write_table(pa.table({"k": [4], "v": pa.array([[1, 2]], pa.list_(pa.int8(), 2))}), source / "b")
    assert [row["v"] for row in rows_of(split_by_k(source))] == [None, None, None, [1, 2]]


@pytest.mark.parametrize("form", FORMATS)
def test_enums_that_differ(source, form):
    for k, values in enumerate([["a", "b"], ["c", "b", "a"]]):
        frame = pl.DataFrame({"k": k, "e": pl.Series(values, dtype=pl.Enum(values))})
        frame.write_parquet(source / str(k))
    got = pl.concat(map(pl.read_parquet if form == "parquet" else pl.read_ipc, split_by_k(source, "--format", form)))
    assert (got["e"].dtype, sorted(got["e"])) == (pl.Categorical, list("aabbc"))


INDEXES = [pd.RangeIndex(100, 106), pd.RangeIndex(9, -9, -3, name="row"), pd.RangeIndex(6, name="k")]


@pytest.mark.parametrize("index", INDEXES, ids=str)
@pytest.mark.parametrize("form", FORMATS)
def test_each_row_keeps_its_label(source, index, form):
    frame = pd.DataFrame({"k": range(6), "n": pd.array([1, None] * 3, "Int8")}, index=index)
    frame.attrs = {"most": float("inf")}
    (frame.to_parquet if form == "parquet" else frame.to_feather)(source / "a")
    got = pd.concat(read(file).to_pandas() for file in split_by_k(source))
    pd.testing.assert_frame_equal(got.sort_index(), frame.sort_index())
    assert got.attrs == frame.attrs
    cleave("route", source, "--hash", "k", "-n", 3, "--out", source.parent / "routed")
    pd.testing.assert_frame_equal(read(source.parent / "routed").to_pandas().drop(columns="partition"), frame)


def test_labels_of_every_kind_together(source):
    whole = pd.DataFrame({"k": range(9)})
    for name, frame in {"default": whole[:3], "range": whole[3:6], "stored": whole.iloc[[6, 8, 7]]}.items():
        frame.to_parquet(source / name)
    pd.testing.assert_frame_equal(frame_of(split_by_k(source)), whole)


def test_positions_are_no_column(source):
    pd.DataFrame({"k": range(6)}).to_parquet(source / "a")
    for file in split_by_k(source):
        assert (read(file).column_names, read(file).schema.pandas_metadata["index_columns"]) == (["k"], [])


def test_dtypes_follow_the_columns(source):
    pd.DataFrame({"k": [1], "n": pd.array([1], "Int8"), "v": [None], "m": [1]}).to_parquet(source / "a")
    pd.DataFrame({"k": [2], "n": [1000], "v": ["x"], "m": pd.array([None], "Int64")}).to_parquet(source / "b")
    got = frame_of(split_by_k(source))
    assert got["n"].tolist() == [1, 1000]
    assert got.dtypes.astype(str).tolist() == ["int64", "int64", "str", "Int64"]


@pytest.mark.parametrize("columns", [[7], pd.MultiIndex.from_tuples([("a", "b")])], ids=["numbers", "tuples"])
def test_pandas_reads_a_folders_column_beside_names_that_are_not_text(source, columns):
    (source / "k=1").mkdir()
    pq.write_table(pa.Table.from_pandas(pd.DataFrame([[5]], columns=columns)), source / "k=1" / "a")
    assert frame_of(split_by_k(source)).to_numpy().tolist() == [[5, 1]]


def test_geoparquet_has_no_bounds_of_another_file(source):
    def write(name, k, **more):
        column = {"encoding": "WKB", "geometry_types": ["Point"], "bbox": [k, k, k, k], **more}
        geo = {"version": "1.1.0", "primary_column": "g", "columns": {"g": column}}
        points = pa.table({"k": [k], "g": [struct.pack("<bIdd", 1, 1, k, k)]}, metadata={"geo": json.dumps(geo)})
        pq.write_table(points, source / name)

    write("a", 1)
    write("b", 50)
    for file in split_by_k(source):
        geo = json.loads(pq.read_metadata(file).metadata[b"geo"])
        assert geo["columns"] == {"g": {"encoding": "WKB", "geometry_types": ["Point"]}}
        assert duckdb.sql(f"select g::varchar from '{file}'").fetchone()[0].startswith("POINT")
    write("c", 2, crs={"id": {"authority": "EPSG", "code": 3857}})
    with pytest.raises(RefusedError, match=r'in/c: .*column "g" .*EPSG:3857.*OGC:CRS84.*in/a'):
        split_by_k(source, "--overwrite")
