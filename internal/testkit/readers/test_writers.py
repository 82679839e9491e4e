"""What pyarrow, pandas, Polars and DuckDB write comes back the same for each of them."""

import datetime as dt
import uuid

import duckdb
import pandas as pd
import polars as pl
import polars.testing
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from sample import sample_table
from splits import FORMATS, RefusedError, assert_same_values, read, split

TABLE = sample_table(3000)


def by_pyarrow(**options):
    return lambda path: pq.write_table(TABLE, path, **options)


def by_pyarrow_ipc(new, **options):
    def write(path):
        with new(path, TABLE.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
            writer.write_table(TABLE, max_chunksize=700)

    return write


def by_pandas(path):
    sizes = pd.Categorical(["large", "small"] * 50, ["small", "medium", "large"], ordered=True)
    pd.DataFrame({"id": range(100), "size": sizes, "when": pd.date_range("2020", periods=100, tz="UTC")}).to_parquet(
        path
    )


def polars_frame():
    return pl.from_arrow(TABLE).with_columns(
        enum=pl.col("few").cast(pl.Enum(["red", "", "unused", "green", "blue"])),
        arrays=pl.when(pl.col("id") % 3 > 0).then(pl.col("vector")),
        categories=pl.concat_list("category", "category"),
    )


def by_duckdb(options=""):
    query = """select id: i, huge: i::hugeint, small: (i / 7)::decimal(4, 1), wide: (i / 7)::decimal(38, 9), u: uuid(),
        span: to_days(i::int) + to_seconds(i), doc: json_object('a', i), choice: (['x', 'y'][i % 3])::enum('y', 'x'),
        clock: timetz '01:02:03+00', stamp: to_timestamp(i), forever: 'infinity'::date, tiny: i::utinyint, third: i / 3,
        nested: [{'k': i, 'm': map([i], [repeat('z', i)])}], pair: [i, 1]::int[2], bytes: repeat('ab', i)::blob
        from range(200) t(i)"""
    return lambda path: duckdb.sql(f"copy ({query}) to '{path}' (format parquet{options})")


WRITERS = {
    "pyarrow": by_pyarrow(),
    "pyarrow-v2-pages": by_pyarrow(
        data_page_version="2.0", compression="zstd", max_rows_per_page=99, row_group_size=999
    ),
    "pyarrow-plain": by_pyarrow(use_dictionary=False, compression="brotli", store_schema=False),
    "pyarrow-fallback": by_pyarrow(dictionary_pagesize_limit=100, write_batch_size=50, write_page_checksum=True),
    "pyarrow-file": by_pyarrow_ipc(pa.ipc.new_file, compression="lz4"),
    "pyarrow-stream": by_pyarrow_ipc(pa.ipc.new_stream),
    "pandas": by_pandas,
    "polars": lambda path: polars_frame().write_parquet(path),
    "polars-file": lambda path: polars_frame().write_ipc(path),
    "polars-stream": lambda path: polars_frame().write_ipc_stream(path),
    "duckdb": by_duckdb(),
    "duckdb-v2": by_duckdb(", parquet_version v2"),
}


def split_in_order(source, output, *flags):
    """Cuts by id, so that the files in turn hold the rows as they came."""
    return split(source, source.parent / "out", "--range", "id", "-n", 3, "--format", output, *flags)


@pytest.mark.parametrize("output", FORMATS)
@pytest.mark.parametrize("writer", WRITERS)
def test_each_tool_reads_what_it_read_before(writer, output, tmp_path):
    source = tmp_path / "source"
    WRITERS[writer](source)
    files = split_in_order(source, output)
    from_parquet = source.read_bytes().startswith(b"PAR1")

    # pyarrow reads no null fixed-size list from Parquet, so there Polars's become plain lists unless they were in it.
    retyped = writer.startswith("polars-") and output == "parquet"

    if not writer.startswith("duckdb"):  # Polars has no intervals
        got = pl.concat((pl.read_parquet if output == "parquet" else pl.read_ipc)(file) for file in files)
        want = polars_frame() if writer.startswith("polars") else pl.from_arrow(read(source))
        if retyped:
            want = want.with_columns(pl.col("arrays").arr.to_list())
        polars.testing.assert_frame_equal(got, want, check_exact=True, check_dtypes=writer.startswith("polars"))

    if writer != "polars":
        got, want = pa.concat_tables(read(file) for file in files), read(source)
        got.validate(full=True)
        assert_same_values(got, want)
        assert retyped or got.schema.equals(want.schema)
        if writer == "pandas":  # whose range of labels is that of the whole file
            assert got.schema.pandas_metadata == want.schema.pandas_metadata | {"index_columns": []}
        else:
            assert (got.schema.metadata or {}) == (want.schema.metadata or {})

    if output == "parquet" and from_parquet:
        before, after = (duckdb.read_parquet(str(source)), duckdb.read_parquet([str(file) for file in files]))
        assert after.types == before.types
        assert after.project("columns(*)::text").fetchall() == before.project("columns(*)::text").fetchall()


@pytest.mark.parametrize("output", FORMATS)
def test_pandas_keeps_its_ordered_categories(output, tmp_path):
    by_pandas(tmp_path / "source")
    got = pa.concat_tables(read(file) for file in split_in_order(tmp_path / "source", output))
    pd.testing.assert_frame_equal(got.to_pandas(), pd.read_parquet(tmp_path / "source"))


@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "brotli", "zstd", "lz4"])
def test_every_codec_is_read_by_all(codec, tmp_path):
    want = TABLE.select(["id", "string", "few", "null"])
    pq.write_table(want, tmp_path / "source")
    files = split_in_order(tmp_path / "source", "parquet", "--compression", codec)
    assert pq.read_metadata(files[0]).row_group(0).column(0).compression == codec.upper().replace(
        "NONE", "UNCOMPRESSED"
    )
    assert pq.read_table(files[0].parent).equals(want)
    assert (
        pl.read_parquet(files).rows()
        == duckdb.read_parquet([str(f) for f in files]).fetchall()
        == pl.from_arrow(want).rows()
    )


def test_statistics_are_those_that_pyarrow_finds(tmp_path):
    pq.write_table(TABLE, tmp_path / "source", store_decimal_as_integer=True)
    (file,) = split(tmp_path / "source", tmp_path / "out", "--round-robin", "-n", 1)
    got, want = (pq.read_metadata(path).row_group(0) for path in (file, tmp_path / "source"))
    for i in range(want.num_columns):
        a, b = got.column(i).statistics, want.column(i).statistics
        if b is not None and b.has_min_max:
            assert (a.min_raw, a.max_raw, a.null_count) == (b.min_raw, b.max_raw, b.null_count), want.column(
                i
            ).path_in_schema


@pytest.mark.parametrize("output", FORMATS)
def test_folder_names_become_columns(output, tmp_path):
    want = pa.table(
        {
            "id": range(4),
            "year": pa.array([2020, 2020, None, -1], pa.int32()),
            "city": ["a/b c=d", "Å", "007", None],
            "day": [dt.date(2024, 2, 29)] * 4,
        }
    )
    ds.write_dataset(
        want, tmp_path / "source", format="parquet", partitioning=["year", "city", "day"], partitioning_flavor="hive"
    )
    assert (
        pa.concat_tables(read(file) for file in split_in_order(tmp_path / "source", output)).sort_by("id").equals(want)
    )


def test_a_parquet_uuid_is_a_uuid_key(tmp_path):
    # The example of Iceberg's specification hashes to 1488055340.
    pq.write_table(
        pa.table({"id": pa.array([uuid.UUID("f79c3e09-677c-4bbd-a479-3f349cb785e7").bytes], pa.uuid())}),
        tmp_path / "in",
    )
    (file,) = split(tmp_path / "in", tmp_path / "out", "--hash", "id", "-n", 100, "--like", "iceberg")
    assert (file.name, read(file).schema.types) == ("part-00040.parquet", [pa.uuid()])


def test_int96_keeps_nanoseconds(tmp_path):
    want = pa.table({"id": [1, 2, 3], "at": pa.array([1, -1, 2**63 - 1], pa.timestamp("ns"))})
    pq.write_table(want, tmp_path / "source", use_deprecated_int96_timestamps=True)
    for output in FORMATS:
        files = split(tmp_path / "source", tmp_path / output, "--hash", "at", "-n", 1, "--format", output)
        assert read(files[0]).equals(want)


def test_what_parquet_cannot_hold_is_refused(tmp_path):
    beyond = pc.cast(pa.array([2**62]), pa.timestamp("s"))
    with pa.ipc.new_file(tmp_path / "source", pa.schema({"id": beyond.type})) as writer:
        writer.write_table(pa.table({"id": beyond}))
    with pytest.raises(RefusedError, match='column "id": a value is beyond the range'):
        split_in_order(tmp_path / "source", "parquet")
