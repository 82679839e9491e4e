"""Splitting files, and verifying a split."""

import dataclasses
import json
import os
import signal
import threading
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import events, ids_of

import cleave

TABLE, BY_USER = events(2000), cleave.Hash("user", 4, like="spark")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pq.write_table(TABLE[:500], "a.parquet")
    pq.write_table(TABLE[500:], "b.parquet")
    return tmp_path


def test_a_split_has_each_partitions_rows_and_is_sound(folder):
    split = cleave.split(["a.parquet", folder / "b.parquet"], BY_USER, "out", compression="zstd")
    assert (split.rows, split.partitions, split.format, split.compression) == (2000, 4, "parquet", "zstd")
    for file in split.files:
        assert pq.read_table(split.out / file.name).equals(TABLE.filter(ids_of(TABLE, BY_USER) == file.partition))
    manifest = json.loads((split.out / "_cleave.json").read_text())
    assert manifest["files"] == [dataclasses.asdict(file) for file in split.files]
    assert cleave.verify("out") == cleave.Verdict(2000, 4, [])
    assert cleave.verify("out")

    (split.out / split.files[1].name).unlink()
    assert not cleave.verify("out")
    assert cleave.verify("out").problems == [cleave.Problem(split.files[1].name, "it is missing")]


def test_a_range_is_sampled_and_warns_of_a_heavy_key():
    split = cleave.split("b.parquet", cleave.Range(cleave.SortKey("row", descending=True), 3), "out", format="arrow")
    firsts = [pa.ipc.open_file(split.out / file.name).read_all()["row"][0].as_py() for file in split.files]
    assert (firsts, split.skew) == ([1500, 1000, 500], 1)
    pq.write_table(pa.table({"k": [7] * 90 + [8] * 10}), "heavy.parquet")
    with pytest.warns(cleave.SkewWarning, match="7") as caught:
        cleave.split("heavy.parquet", cleave.Range("k", 4), "out", overwrite=True)
    assert caught[0].filename == __file__


def test_a_second_table_is_placed_as_an_earlier_split():
    first = cleave.split("a.parquet", BY_USER, "first")
    pq.write_table(pa.table({"user": TABLE["user"][:500].cast(pa.int32())}), "narrow.parquet")
    second = cleave.split("narrow.parquet", first.out, "second")
    assert [file.rows for file in second.files] == [file.rows for file in first.files]
    assert second.conversions == ['key "user" is stored as int32, and placed as int64']


@pytest.mark.parametrize(
    ("error", "message", "act"),
    [
        (cleave.FileError, "c.parquet", lambda: cleave.split("c.parquet", BY_USER, "out")),
        (cleave.FileError, "Parquet", lambda: cleave.split(__file__, BY_USER, "out")),
        (cleave.FileError, "csv", lambda: cleave.split("a.parquet", BY_USER, "out", format="csv")),
        (cleave.FileError, "b.parquet", lambda: cleave.split("a.parquet", BY_USER, "b.parquet")),
        (cleave.FileError, "_cleave.json", lambda: cleave.verify(".")),
        (cleave.SchemeError, "usr", lambda: cleave.split("a.parquet", cleave.Hash("usr", 2), "out")),
        (cleave.SchemeError, "no key", lambda: cleave.split("a.parquet", cleave.Range([], 2), "out")),
        (ValueError, "no input", lambda: cleave.split([], BY_USER, "out")),
        (ValueError, "least", lambda: cleave.split("a.parquet", BY_USER, "out", memory=2**20)),
        (ValueError, "seed", lambda: cleave.split("a.parquet", BY_USER, "out", seed=1)),
        (ValueError, "null", lambda: cleave.split("a.parquet", BY_USER, "out\0x")),
    ],
)
def test_a_failure_leaves_nothing(folder, error, message, act):
    with pytest.raises(error, match=message):
        act()
    assert sorted(path.name for path in folder.iterdir()) == ["a.parquet", "b.parquet"]


def test_ctrl_c_stops_a_split_and_leaves_nothing(folder):
    def feed():
        with (folder / "pipe").open("wb", buffering=0) as pipe:
            pa.ipc.new_stream(pipe, TABLE.schema).write_table(events(100_000))
            time.sleep(0.1)
            os.kill(os.getpid(), signal.SIGINT)
            stopped.wait(20)

    os.mkfifo("pipe")
    stopped = threading.Event()
    (feeder := threading.Thread(target=feed)).start()
    with pytest.raises(KeyboardInterrupt):
        cleave.split("pipe", BY_USER, "out")
    assert feeder.is_alive()
    stopped.set()
    feeder.join()
    assert sorted(path.name for path in folder.iterdir()) == ["a.parquet", "b.parquet", "pipe"]


def test_the_layout_the_columns_and_the_limits_are_passed_on():
    split = cleave.split("b.parquet", BY_USER, "out", columns="row", layout="folders", max_file_size=1200)
    assert {"user_hash=3/part-00000.parquet", "user_hash=3/part-00001.parquet"} <= {file.name for file in split.files}
    assert pq.read_schema(split.out / split.files[0].name).names == ["row"]
    assert cleave.verify("out") == cleave.Verdict(1500, len(split.files), [], ["user"])
    with pytest.raises(cleave.LimitError, match="more than 3 folders"):
        cleave.split("b.parquet", BY_USER, "other", layout="folders", max_folders=3)
