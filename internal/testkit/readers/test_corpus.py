"""Public test files of the two formats come back as each reader reads them."""

import os
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from readers import see
from splits import FORMATS, RefusedError, assert_dealt, read, split

CORPUS = sorted(Path(os.environ["CLEAVE_TEST_CORPUS"]).glob("*/*")) if os.environ.get("CLEAVE_TEST_CORPUS") else []

# Parquet has no place for these Arrow types.
NOT_IN_PARQUET = {"generated_interval", "generated_interval_mdn", "generated_union"}


@pytest.mark.parametrize("output", FORMATS)
@pytest.mark.parametrize("path", CORPUS, ids=lambda path: path.name)
def test_file_comes_back(path, output, tmp_path):
    def run():
        return split(path, tmp_path / "out", "--round-robin", "-n", 3, "--format", output)

    native = (output == "parquet") == (path.suffix == ".parquet")
    if output == "parquet" and path.stem in NOT_IN_PARQUET:
        with pytest.raises(RefusedError, match="unsupported in Parquet"):
            run()
    elif path.stem == "int96_from_spark" and output == "arrow":
        # pyarrow overflows on it. These are the values that its publishers give.
        stored = [1704141296123456, 1704070800000000, 253402225200000000, 1735599600000000, None, 9089380393200000000]
        assert [read(file)["a"].cast("int64").to_pylist() for file in run()] == [stored[i::3] for i in range(3)]
    else:
        has_int96 = path.suffix == ".parquet" and any(c.physical_type == "INT96" for c in pq.ParquetFile(path).schema)
        assert_dealt(run(), read(path), 3, same_schema=native or (output == "arrow" and not has_int96))


# The files that each reader refuses or misreads.
UNREAD = {
    "pyarrow": [],
    "polars": [
        *("byte_stream_split_extended.gzip", "dict-page-offset-zero", "old_list_structure"),
        *("repeated_primitive_no_list", "unknown-logical-type"),
    ],
    "duckdb": ["byte_stream_split_extended.gzip", "hadoop_lz4_compressed", "map_no_value"],
    "spark": ["byte_array_decimal", "map_no_value", "unknown-logical-type"],
}


@pytest.mark.parametrize("path", [path for path in CORPUS if path.suffix == ".parquet"], ids=lambda path: path.name)
def test_each_reader_sees_what_it_saw(path, reader, tmp_path):
    """In place of a file that it cannot read, a reader gets pyarrow's copy."""
    if reader == "spark" and pa.float16() in pq.read_schema(path).types:
        pytest.skip("Spark has no float16")
    split(path, tmp_path / "out", "--round-robin", "-n", 2)
    if path.stem in UNREAD[reader]:
        pq.write_table(read(path), path := tmp_path / "copy")
    assert see(reader, tmp_path / "out") == see(reader, path)
