"""Where a merge puts rows: hot keys, frames of one partition, and the columns that are moved at all."""

import itertools

import dask
import dask.dataframe as dd
import duckdb
import numpy as np
import pandas as pd
import pytest
from helpers import ids_of
from key_pairs import matches
from test_dask import of_partitions, partitions_of
from test_dask_frames import _cluster  # noqa: F401

import cleave

pytestmark = pytest.mark.filterwarnings("ignore:You are merging on int and float")

ROWS, HOT = 12_000, 7
RANDOM = np.random.default_rng(0)
# A third of the facts have one key, and a sixth of them have none. Some keys of each frame are not in the other.
FACTS = pd.DataFrame({"k": RANDOM.integers(100, 1100, ROWS).astype(float), "l": range(ROWS)})
FACTS["k"] = np.choose(RANDOM.choice(3, ROWS, p=[1 / 2, 1 / 3, 1 / 6]), [FACTS["k"], HOT, np.nan])
NAMES = pd.DataFrame({"k": [*range(1000), HOT, np.nan], "r": range(1002)})
IN_SQL = {"inner": "JOIN", "left": "LEFT JOIN", "right": "RIGHT JOIN", "outer": "FULL JOIN"}
MIRRORED = {"inner": "inner", "left": "right", "left_anti": "right_anti", "outer": "outer", "right": "left"}


@pytest.fixture(autouse=True)
def _strings_as_they_are():
    with dask.config.set({"dataframe.convert-string": False}):
        yield


def by_duckdb(left, right, how):
    """pandas joins null to null."""
    return duckdb.sql(f'SELECT l, r FROM "left" a {IN_SQL[how]} "right" b ON a.k IS NOT DISTINCT FROM b.k').df()


def merged(left, right, how="inner", **options):
    """Returns the partitions, which must have the rows that pandas and DuckDB give."""
    frames = dd.from_pandas(left, 6, sort=False), dd.from_pandas(right, 6, sort=False)
    partitions = partitions_of(cleave.dask.merge(*frames, how, "k", **options))
    got = matches(pd.concat(partitions))
    assert got == matches(left.merge(right, how, "k"))
    assert how not in IN_SQL or got == matches(by_duckdb(left, right, how))
    return partitions


def holding(partitions, rows):
    """Counts the partitions that have any of these facts."""
    return sum(partition["l"].isin(FACTS["l"][rows]).any() for partition in partitions)


@pytest.mark.parametrize("how", ["inner", "left"])
@pytest.mark.parametrize("method", ["p2p", "disk", "tasks"])
def test_hot_keys_and_nulls_are_spread_on_either_side(how, method):
    with dask.config.set({"dataframe.shuffle.method": method}):
        for partitions in [merged(FACTS, NAMES, how), merged(NAMES, FACTS, MIRRORED[how])]:
            assert holding(partitions, FACTS["k"] == HOT) == holding(partitions, FACTS["k"].isna()) == 6
            assert max(map(len, partitions)) < 1.15 * sum(map(len, partitions)) / 6


def test_an_anti_join_spreads_the_side_that_it_keeps():
    names = NAMES[NAMES["k"] != HOT]
    for partitions in [merged(FACTS, names, "left_anti"), merged(names, FACTS, "right_anti")]:
        assert holding(partitions, FACTS["k"] == HOT) == 6


@pytest.mark.parametrize(("ours", "theirs"), [("float32", "Int64"), ("Int32", "float64"), ("str", "category")])
def test_hot_keys_whose_dtypes_differ(ours, theirs):
    left, right = (f.astype({"k": "Int64"}) for f in (FACTS, NAMES))
    if ours == "str":
        left, right = left.astype({"k": "str"}), right.astype({"k": "str"})
    partitions = merged(left.astype({"k": ours}), right.astype({"k": theirs}), "left")
    assert holding(partitions, FACTS["k"] == HOT) == 6


@pytest.mark.parametrize("how", ["inner", "left", "right"])
def test_keys_that_are_hot_on_one_side_on_the_other_and_on_both(monkeypatch, how):
    monkeypatch.setattr("cleave.dask._hot._LEAST_HOT_ROWS", 10)  # the workers are in this process
    left = pd.DataFrame({"k": [1, 1, 2, 2, 2, 4] * 30 + [3, 3, 5], "l": range(183)}).sample(frac=1, random_state=0)
    right = pd.DataFrame({"k": [3, 3, 2, 2, 4, 4] * 30 + [1, 1, 6], "r": range(183)}).sample(frac=1, random_state=0)
    partitions = merged(left, right, how)
    spread = {k for k in range(1, 7) if sum((partition["k"] == k).any() for partition in partitions) > 1}
    assert spread == {"inner": {1, 2, 3, 4}, "left": {1, 2, 4}, "right": {2, 3, 4}}[how]


def test_hot_keys_in_an_index_and_in_two_columns():
    left, right = FACTS.dropna().assign(j="x").set_axis(-FACTS.dropna()["l"].to_numpy()), NAMES.dropna().assign(j="x")
    for other, options in [(right.set_index("k"), {"left_on": "k", "right_index": True}), (right, {"on": ["j", "k"]})]:
        frames = (dd.from_pandas(frame, 6, sort=False) for frame in (left, other))
        partitions = partitions_of(cleave.dask.merge(*frames, "left", **options))
        both = pd.concat(partitions), left.merge(other, "left", **options)
        pd.testing.assert_frame_equal(*(f.sort_values(["l", "r"], ignore_index="on" in options) for f in both))
        assert holding(partitions, FACTS["k"] == HOT) == 6


@pytest.mark.parametrize(("outputs", "inputs"), [(16, 16), (7, 40), (50, 50)])
def test_zipf_keys_come_out_even(outputs, inputs):
    keys = np.random.default_rng(1).zipf(1.2, 400_000) % 100_000
    left, right = pd.DataFrame({"k": keys}), pd.DataFrame({"k": range(100_000)})
    joined = cleave.dask.merge(dd.from_pandas(left, inputs), dd.from_pandas(right, 2), npartitions=outputs)
    partitions = partitions_of(joined)
    assert np.array_equal(np.sort(pd.concat(partitions)["k"]), np.sort(keys))
    assert max(map(len, partitions)) < 1.3 * len(keys) / outputs


def test_even_keys_stay_where_the_hash_puts_them():
    left = FACTS.assign(k=np.arange(ROWS) % 1000.0)
    for i, partition in enumerate(merged(left, NAMES)):
        assert set(ids_of(partition, cleave.Hash("k", 6))) == {i}


@pytest.mark.parametrize(("how", "options"), [("outer", {}), ("right", {}), ("left", {"scheme": cleave.Hash("k", 6)})])
def test_joins_that_copies_would_spoil_keep_each_key_together(how, options):
    for partitions in [merged(FACTS, NAMES, how, **options), merged(NAMES, FACTS, MIRRORED[how], **options)]:
        assert holding(partitions, FACTS["k"] == HOT) == 1


def test_a_spread_by_position_is_refused():
    frame, (spread, _) = dd.from_pandas(FACTS, 2), cleave.Sample.of(FACTS, cleave.Hash("k", 4)).to_spread()
    for scheme in [spread, spread.counterpart("inner"), cleave.Spread(spread.hash)]:
        with pytest.raises(cleave.SchemeError, match="spreads hot keys safely by itself"):
            cleave.dask.shuffle(frame, scheme)
        with pytest.raises(cleave.SchemeError, match="spreads hot keys safely by itself"):
            cleave.dask.merge(frame, frame, on="k", scheme=scheme)


def test_validate_sees_a_key_that_repeats_only_across_inputs(monkeypatch):
    monkeypatch.setattr("cleave.dask._hot._LEAST_HOT_ROWS", 1)
    repeating, unique = pd.DataFrame({"k": [HOT] * 4}), pd.DataFrame({"k": range(10)})
    for count, validate in itertools.product([1, 4], ["1:1", "one_to_many", "m:1"]):
        frames = dd.from_pandas(repeating, 4), dd.from_pandas(unique, count)
        with pytest.raises(pd.errors.MergeError, match="not unique"):
            cleave.dask.merge(*(frames[::-1] if validate == "m:1" else frames), validate=validate).compute()
    assert holding(merged(FACTS, NAMES.drop_duplicates("k"), validate="m:1"), FACTS["k"] == HOT) == 6


@pytest.mark.parametrize("method", ["p2p", "disk"])
def test_outputs_of_different_attempts_fit_together(method):
    """Each output comes from a shuffle of its own, of inputs that have their rows in a new order each time."""
    attempts = itertools.count()
    outputs = []
    with dask.config.set({"dataframe.shuffle.method": method}):
        for i in range(4):
            inputs = [FACTS[j::4].sample(frac=1, random_state=next(attempts)) for j in range(4)]
            joined = cleave.dask.merge(of_partitions(inputs, FACTS[:0]), dd.from_pandas(NAMES, 2), "left", "k")
            outputs.append(joined.partitions[i].compute())
    assert matches(pd.concat(outputs)) == matches(FACTS.merge(NAMES, "left", "k"))
    assert holding(outputs, FACTS["k"] == HOT) == 4


@pytest.mark.parametrize(("method", "partitions"), [("p2p", 4), ("tasks", 1)])
def test_dask_does_not_take_the_result_for_partitioned(method, partitions):
    want = FACTS.dropna().merge(NAMES, on="k")
    with dask.config.set({"dataframe.shuffle.method": method}):
        left, right = dd.from_pandas(FACTS.dropna(), 4).shuffle("k"), dd.from_pandas(NAMES, partitions).shuffle("k")
        joined = cleave.dask.merge(left, right, on="k")
        sizes = joined.groupby("k")["l"].count(split_out=4).compute()
        assert sorted(sizes.items()) == sorted(want.groupby("k")["l"].count().items())
        assert len(joined.drop_duplicates("k").compute()) == want["k"].nunique()
        again = joined.merge(dd.from_pandas(NAMES[["k"]], 4).shuffle("k"), on="k", broadcast=False)
        assert matches(again.compute()) == matches(want.merge(NAMES[["k"]], on="k"))


@pytest.mark.parametrize("how", MIRRORED)
def test_a_frame_of_one_partition_goes_to_the_other_where_that_is_right(how):
    facts, names = dd.from_pandas(FACTS, 4), dd.from_pandas(NAMES, 1)
    for joined in [cleave.dask.merge(facts, names, how, "k"), cleave.dask.merge(names, facts, MIRRORED[how], "k")]:
        partitions = partitions_of(joined)
        assert matches(pd.concat(partitions)) == matches(FACTS.merge(NAMES, how, "k"))
        stayed = all(partition["l"].floordiv(ROWS / 4).eq(i).all() for i, partition in enumerate(partitions))
        assert stayed == (how in ("inner", "left", "left_anti"))


@pytest.mark.parametrize("partitions", [1, 3])
def test_partitions_that_the_optimiser_fuses(tmp_path, partitions):
    dd.from_pandas(FACTS.assign(**{f"more{i}": 0.5 for i in range(12)}), 8).to_parquet(tmp_path, write_index=False)
    facts = dd.read_parquet(tmp_path)
    assert facts[["k", "l"]].assign(one=1).optimize().npartitions < facts.npartitions
    joined = cleave.dask.merge(facts, dd.from_pandas(NAMES, partitions), on="k")[["l", "r"]]
    want = matches(FACTS.merge(NAMES, on="k"))
    assert matches(pd.concat(partitions_of(joined))) == want
    assert matches(pd.concat([joined.partitions[:7].compute(), joined.partitions[7].compute()])) == want


@pytest.mark.parametrize(
    ("select", "read"),
    [
        (lambda f: f[["r", "l"]], [["k", "l"], ["k", "r"]]),
        (lambda f: f["v_y"], [["k", "v"], ["k", "v"]]),
        (lambda f: f[f["r"] > 5][["w", "_merge"]], [["k", "r"], ["k", "w"]]),
        (lambda f: f.index.to_frame().assign(one=1)[["one"]], [["k"], ["k"]]),
    ],
    ids=["columns", "suffixed", "filtered", "index"],
)
def test_only_the_columns_that_are_used_are_read(select, read):
    left, right = FACTS[:500].assign(v=lambda f: -f["l"], w="w"), NAMES.assign(v=lambda f: f["r"] / 2)
    got = select(cleave.dask.merge(dd.from_pandas(left, 3), dd.from_pandas(right, 2), on="k", indicator=True))
    assert sorted(e.columns for e in got.simplify().walk() if not e.dependencies()) == read
    want = select(left.merge(right, on="k", indicator=True))
    assert sorted(got.compute().to_numpy().tolist()) == sorted(want.to_numpy().tolist())


def test_a_join_of_indexes_of_which_no_column_is_used():
    left, right = (dd.from_pandas(frame.dropna().set_index("k"), 3) for frame in (FACTS, NAMES))
    joined = cleave.dask.merge(left, right, left_index=True, right_index=True)
    assert sorted(joined.index.compute()) == sorted(FACTS.dropna().merge(NAMES, on="k")["k"])


def test_counting_keys_holds_few_inputs_of_a_long_frame():
    """Dask would otherwise read, and spill, the whole frame before it moved any."""
    held = []

    class Watch(dask.callbacks.Callback):
        def _posttask(self, key, result, graph, state, worker):
            held.append(sum(list(getattr(value, "columns", [])) == ["k", "l"] for value in state["cache"].values()))

    frames = dd.from_map(lambda i: FACTS[i::96], range(96)), dd.from_pandas(NAMES, 2)
    with dask.config.set({"dataframe.shuffle.method": "disk"}), Watch():
        cleave.dask.merge(*frames, on="k", npartitions=2).compute(scheduler="sync")
    assert 0 < max(held) < 10
