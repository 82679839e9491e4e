"""Joins of each partition of a spread with that of its counterpart, against DuckDB's join of the whole tables."""

import json
import os
import subprocess

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

PARTITIONS = 16


def keys(ranks, kind, side):
    """Null is the hottest key. The right side has other names, and other types that are hashed alike."""
    numbers = pa.array(ranks, mask=ranks == 1)
    texts = pc.binary_join_element_wise("a key too long to be inline, ", numbers.cast(pa.string()), "")
    if side == "right":
        numbers, texts = numbers.cast(pa.int32()), texts.cast(pa.large_string())
    columns = {
        "integer": [numbers],
        "text": [texts],
        "dictionary": [texts.dictionary_encode() if side == "left" else texts],
        "several": [pa.array(ranks % 3), texts],
        "nested": [pa.StructArray.from_arrays([numbers, texts], ["number", "text"])],
    }[kind]
    return {f"{side}{k}": column for k, column in enumerate(columns)}


def tables(kind):
    """The left side's hot key 2 is absent from the right. Key 3 is there many times, and so is 999999, only there."""
    random = np.random.default_rng(1)
    left = np.minimum(random.zipf(1.2, 20_000), 5000 + np.arange(20_000))
    right = random.permutation(np.concatenate([[1, 1], [3] * 5, [999_999] * 800, np.arange(3, 6000)]))
    return [
        pa.table({**keys(ranks, kind, side), f"{side}_row": np.arange(len(ranks))})
        for side, ranks in [("left", left), ("right", right)]
    ]


def joined(lefts, rights, join, equals):
    names = [(f"left{k}", f"right{k}") for k in range(lefts.num_columns - 1)]
    condition = " and ".join(f"{a} {equals} {b}" for a, b in names)
    rows = "left_row, coalesce(right_row, -1)" if join in ("inner", "left") else "left_row"
    return duckdb.sql(f"select {rows} from lefts {join} join rights on {condition}").fetchall()


@pytest.mark.parametrize(
    ("kind", "like"),
    [
        ("integer", ""),
        ("integer", "iceberg"),
        ("text", ""),
        ("text", "cudf"),
        ("dictionary", ""),
        ("several", ""),
        ("nested", ""),
    ],
)
def test_joins_equal_duckdbs(tmp_path, kind, like):
    left, right = tables(kind)
    for side, table in [("left", left), ("right", right)]:
        with pa.ipc.new_stream(tmp_path / f"{side}.arrows", table.schema) as stream:
            stream.write_table(table, max_chunksize=3000)
    rule = {"version": 1, "kind": "hash", "keys": left.column_names[:-1], "partitions": PARTITIONS, "like": like}
    command = [os.environ["HOTJOIN"], json.dumps(rule), "left", *right.column_names[:-1]]
    spread = json.loads(subprocess.check_output(command, cwd=tmp_path))
    assert [len(key["partitions"]) > 1 for key in spread["hot"][:3]] == [True] * 3

    def parts(side):
        return [pa.ipc.open_stream(path).read_all() for path in sorted(tmp_path.glob(f"{side}-*"))]

    lefts, rights = parts("left"), parts("right")
    assert max(map(len, lefts)) < 1.3 * len(left) / PARTITIONS
    for join, equals in [("inner", "="), ("left", "="), ("left", "is not distinct from"), ("semi", "="), ("anti", "=")]:
        rows = [row for pair in zip(lefts, rights, strict=True) for row in joined(*pair, join, equals)]
        assert sorted(rows) == sorted(joined(left, right, join, equals)), (join, equals)
