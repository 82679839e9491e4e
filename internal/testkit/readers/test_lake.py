"""Each reader reads a split in folders back to the rows that went in, and opens no file that a filter rules out."""

import datetime as dt
import re
from decimal import Decimal

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from readers import in_spark
from splits import RefusedError, split

ROWS = 120
COUNTRIES = ["DE", "US", None, "Côte d'Ivoire"]
EVENTS = pa.table(
    {
        "row": range(ROWS),
        "country": [COUNTRIES[row % 4] for row in range(ROWS)],
        "created": pa.array(
            [dt.datetime(2024, 4, 30, 1, tzinfo=dt.UTC) + dt.timedelta(hours=h / 2) for h in range(ROWS)]
        ),
        "user_id": [34 if row % 5 else row for row in range(ROWS)],
    }
)


def read(reader, out, columns, **equal):
    """Returns some columns of the rows whose others have the given values."""
    files = f"{out}/**/*.parquet"
    if reader == "pyarrow":  # which infers no dates
        wanted = [(name, "=", str(value) if isinstance(value, dt.date) else value) for name, value in equal.items()]
        table = ds.dataset(out, partitioning="hive").to_table(
            columns, filter=pq.filters_to_expression(wanted) if wanted else None
        )
        return [tuple(row.values()) for row in table.to_pylist()]
    if reader == "polars":
        frame = pl.scan_parquet(files, hive_partitioning=True)
        return (frame.filter(**equal) if equal else frame).select(columns).collect().rows()
    where = " and ".join(["true", *(f"{name} = '{value}'" for name, value in equal.items())])
    if reader == "duckdb":
        return duckdb.sql(f"select {', '.join(columns)} from '{files}' where {where}").fetchall()
    return [tuple(row) for row in in_spark(out).where(where).select(columns).collect()]


def lake(table, tmp_path, terms):
    pq.write_table(table, tmp_path / "source")
    return tmp_path / "out", split(tmp_path / "source", tmp_path / "out", "--by", terms)


def rows_of(table, columns):
    return list(zip(*(table[name].to_pylist() for name in columns), strict=True))


@pytest.mark.parametrize(
    ("terms", "equal", "folder"),
    [
        ("country", {"country": "US"}, "country=US"),
        (
            "day(created), bucket(16, user_id), country",  # Iceberg's specification hashes 34 to 2017239379
            {"created_day": dt.date(2024, 5, 1), "user_id_bucket": 3, "country": "US"},
            "created_day=2024-05-01/user_id_bucket=3/country=US",
        ),
    ],
)
def test_rows_come_back_and_folders_are_pruned(reader, terms, equal, folder, tmp_path):
    out, files = lake(EVENTS, tmp_path, terms)
    columns = ["row", "country", "user_id"]
    assert sorted(read(reader, out, columns)) == rows_of(EVENTS, columns)

    within = pq.ParquetFile(out / folder / "part-00000.parquet").read()["row"].to_pylist()
    on_the_day = {row for row in range(ROWS) if 46 <= row < 94 and row % 5} if "created_day" in equal else range(ROWS)
    assert set(within) >= {row for row in on_the_day if row % 4 == 1}
    for file in files[1:]:  # readers take the schema from the first
        if file.parent != out / folder:
            file.write_bytes(b"a reader that opens this fails")
    assert sorted(read(reader, out, ["row"], **equal)) == [(row,) for row in within]


TEXTS = [
    *[
        ".",
        "..",
        "../../up",
        "/",
        "a/b",
        "a\\b",
        "%",
        "%2F",
        "%25",
        "a=b",
        "a+b",
        "a b",
        " a",
        "a ",
        " ",
        "\0",
        "\n",
        "\x7f",
    ],
    *[
        "A",
        "a",
        "é",
        "e\u0301",
        "💰",
        "NULL",
        "null",
        "None",
        "_a",
        "x._COPYING_",
        "a.parquet",
        "*?[{",
        "'\"#:^",
        "x" * 253,
    ],
    *["007", "7", "1.0", "true", "True", "2024-5-1", "10:00", None],
]
VALUES = {
    "text": pa.array(TEXTS),
    "digits": pa.array(["7", "-8", None]),
    "integers": pa.array([-(2**63), 2**63 - 1, None]),
    "floats": pa.array([0.1, 2.0, -1e300, 1e-7]),
    "decimals": pa.array([Decimal("1.50"), Decimal("-99999999999.99")]),
    "booleans": pa.array([True, False, None]),
    "dates": pa.array([dt.date(1, 1, 1), dt.date(9999, 12, 31), None]),
    "instants": pa.array([dt.datetime(1969, 1, 1, tzinfo=dt.UTC), dt.datetime(2024, 5, 1, 1, 2, 3, 4, tzinfo=dt.UTC)]),
}
# Folders have no types, so each reader infers its own, or gives the text.
PARSERS = {
    "digits": str,
    "integers": int,
    "floats": float,
    "decimals": lambda value: Decimal(str(value)),
    "booleans": lambda value: {"true": True, "false": False}.get(value, value),
    "dates": lambda value: dt.date.fromisoformat(str(value)),
    "instants": lambda value: dt.datetime.fromisoformat(str(value)),
}


@pytest.mark.parametrize("kind", VALUES)
def test_every_value_comes_back(reader, kind, tmp_path):
    table = pa.table({"k": VALUES[kind], "row": range(len(VALUES[kind]))})
    out, _ = lake(table, tmp_path, "k")
    parse = PARSERS.get(kind, lambda value: value)
    got = [(row, None if k is None else parse(k)) for row, k in sorted(read(reader, out, ["row", "k"]))]
    assert got == rows_of(table, ["row", "k"])
    assert {path.name for path in tmp_path.iterdir()} == {"source", "out"}


LOOKALIKES = [
    *[
        ["007"],
        ["7", "07"],
        ["-0"],
        ["+16"],
        ["0x10"],
        ["0b11"],
        ["1 "],
        ["1.10"],
        ["1.5", "2"],
        ["1."],
        ["1e5"],
        ["1d"],
    ],
    *[
        ["9" * 44],
        ["٣"],
        ["inf"],
        ["NaN"],
        ["True"],
        ["2024-5-1"],
        ["2024/05/01"],
        ["01-05-2024"],
        ["epoch"],
        ["10:00"],
    ],
    *[["2024-05-01 10:00:00"], ["2024-05-01T10:00:00Z"], ["1.2.3"], [""], ["__HIVE_DEFAULT_PARTITION__"]],
    *[["2024-05-01", "inf"], ["2024-05-01  10:00:00"], ["0000-01-01"]],
]


def test_text_that_a_reader_would_change_is_refused(tmp_path):
    for values in LOOKALIKES:
        with pytest.raises(RefusedError, match=re.escape(f'"{values[-1]}"')):
            lake(pa.table({"k": values, "row": range(len(values))}), tmp_path, "k")


def test_text_that_only_looks_like_another_type_comes_back(reader, tmp_path):
    texts = ["7", "1.5", "true", "2024-05-01", "1.20.3", "2024-05", "1,5", "1_000", "2024-13-45"]
    names = [f"k{i}" for i in range(len(texts))]
    out, _ = lake(pa.table([*([text] for text in texts), [0]], [*names, "row"]), tmp_path, ", ".join(names))
    assert [str(value).lower() for value in read(reader, out, names)[0]] == texts


def test_floats_that_are_all_infinite_are_refused(tmp_path):
    with pytest.raises(RefusedError, match="Infinity"):
        lake(pa.table({"k": [float("inf"), None], "row": [0, 1]}), tmp_path, "k")


def test_an_output_beneath_a_folder_of_a_terms_name_is_refused(tmp_path):
    (beneath := tmp_path / "country=FR" / "exports").mkdir(parents=True)
    with pytest.raises(RefusedError, match="country=FR"):
        lake(EVENTS, beneath, "country")


def test_folders_keep_their_columns_from_within_and_through_a_link(tmp_path, monkeypatch):
    table = pa.table({"country": ["DE"], "price": [Decimal("1.10")], "row": [0]})
    out, _ = lake(table, tmp_path, "country, price, bucket(2, row)")
    (tmp_path / "link").symlink_to(out / "country=DE")
    monkeypatch.chdir(out / "country=DE")
    for number, path in enumerate([".", "price=1.10", tmp_path / "link"]):
        [file] = split(path, tmp_path / f"again-{number}", "--round-robin", "-n", 1)
        assert pq.read_table(file).equals(table)


def test_a_file_that_stores_a_column_of_the_folders_is_refused(tmp_path):
    out, _ = lake(EVENTS, tmp_path, "country")
    pq.write_table(EVENTS, out / "country=DE" / "extra.parquet")
    with pytest.raises(RefusedError, match='stores column "country"'):
        split(out, tmp_path / "again", "--round-robin", "-n", 1)


@pytest.mark.parametrize(
    ("first", "second", "loss"),
    [
        (pa.array([5]), pa.array([-0.0]), "the sign"),
        (pa.array([5], pa.duration("ms")), pa.array([5], pa.duration("s")), "its unit"),
        (pa.array([5.0]), pa.DictionaryArray.from_arrays([1], [5, 3], ordered=True), "the order"),
    ],
)
def test_a_conversion_that_folders_would_not_undo_is_refused(first, second, loss, tmp_path):
    out, _ = lake(pa.table({"k": first, "row": [0]}), tmp_path, "k")
    table = pa.table({"k": second, "row": [0]})
    with pa.ipc.new_file(tmp_path / "second", table.schema) as file:
        file.write(table)
    with pytest.raises(RefusedError, match=f"lose {loss}"):
        split(tmp_path / "second", tmp_path / "again", "--scheme", out)
