"""The join of one pair of partitions that does without pandas' merge, held to what that gives."""

import itertools

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from key_pairs import FAMILIES

from cleave.dask._join import Join

HOWS = ["inner", "left", "right", "outer"]
DEFAULTS = {"suffixes": ("_x", "_y"), "left_index": False, "right_index": False, "indicator": False, "validate": None}


def assert_as_pandas(monkeypatch, left, right, how, left_on, right_on):
    """Returns whether the join did without pandas'."""
    options = {"how": how, "left_on": left_on, "right_on": right_on, **DEFAULTS}
    want = pd.merge(left, right, **options)
    join, calls, merge = Join(left[:0], right[:0], list(zip(left_on, right_on, strict=True)), options), [], pd.merge
    with monkeypatch.context() as patch:
        patch.setattr(pd, "merge", lambda *frames, **more: calls.append(1) or merge(*frames, **more))
        got = join(left, right)
    pd.testing.assert_index_equal(got.index, want.index, exact=True)
    got, want = (frame.sort_values(["l", "r"], ignore_index=True) for frame in (got, want))
    if not calls:
        pd.testing.assert_frame_equal(got, want, check_exact=True)
        for label in got.select_dtypes(object, exclude="str"):  # None is not NaN
            assert list(map(repr, got[label])) == list(map(repr, want[label]))
    return not calls


def counting(counter, **columns):
    return pd.DataFrame(columns).assign(**{counter: lambda frame: range(len(frame))}).rename(index=lambda i: 7 - i)


@pytest.mark.parametrize("how", HOWS)
def test_keys_of_every_dtype_repeated_or_not(monkeypatch, how):
    random, quick = np.random.default_rng(0), set()
    for pool, make in itertools.chain(*FAMILIES.values()):
        for repeats in itertools.product([False, True], repeat=2):
            picks = (random.choice(len(pool), random.integers(len(pool)) * (1 + 2 * r) + 1, r) for r in repeats)
            ours, theirs = (make([pool[i] for i in each]) for each in picks)
            if str(ours.dtype) not in ("object", "category", "double[pyarrow]"):  # always left to pandas
                frames = counting("l", k=ours), counting("r", k=theirs)
                if assert_as_pandas(monkeypatch, *frames, how, ["k"], ["k"]):
                    quick.add(str(ours.dtype))
    assert quick >= {"int64", "uint8", "float64", "Int64", "str", "datetime64[ns]", "datetime64[s, UTC]"}


@pytest.mark.parametrize("how", HOWS)
@pytest.mark.parametrize(
    ("left_on", "right_on"), [("a", "b"), ("ab", "ab"), ("ab", "ba"), ("asb", "asa"), ("aa", "ab"), ("ab", "aa")]
)
def test_several_keys_under_any_names(monkeypatch, how, left_on, right_on):
    random = np.random.default_rng(1)

    def frame(counter, rows):
        text = pd.Series(random.choice(["x", "y", None], rows), dtype="str")
        return counting(counter, a=random.integers(5, size=rows), s=text, b=random.integers(5, size=rows))

    for rows in [(40, 12), (12, 40)]:
        assert assert_as_pandas(monkeypatch, frame("l", rows[0]), frame("r", rows[1]), how, [*left_on], [*right_on])


@pytest.mark.parametrize("how", HOWS)
@pytest.mark.parametrize("theirs", [[3, 2, 1, 0], [1, 1, 9], [8, 9], [0, 1, 2, 3, 4, 5]])
def test_other_columns_of_every_dtype_with_and_without_gaps(monkeypatch, how, theirs):
    def frame(counter, keys):
        n = np.arange(len(keys))
        return counting(
            counter,
            k=keys,
            small=n.astype("int8"),
            single=n.astype("float32"),
            bool=n % 2 == 0,
            complex=n * 1j,
            masked=pd.array(n, "UInt16"),
            text=n.astype(str),
            objects=pd.Series([None, "a", "b", "c", "d", "e"][: len(n)], dtype=object),
            naive=n.astype("M8[s]"),
            span=n.astype("m8[ms]"),
            zoned=pd.date_range("2020", periods=len(n), tz="Europe/Oslo"),
            period=pd.period_range("2020", periods=len(n), freq="M"),
            interval=pd.interval_range(0, len(n)),
            labels=pd.Categorical(n % 2, [1, 0, 5], ordered=True),
            sparse=pd.arrays.SparseArray(n % 2),
            lists=pd.array([[i] for i in n], pd.ArrowDtype(pa.list_(pa.int8()))),
        )

    assert assert_as_pandas(monkeypatch, frame("l", [0, 1, 2, 3]), frame("r", theirs), how, ["k"], ["k"])


def test_bytes_of_numpy_are_missing_where_unmatched():
    right = counting("r", k=[1]).assign(letter=pd.Series([b"a"], [7]).astype("S1"))
    join = Join(counting("l", k=[1])[:0], right[:0], [("k", "k")], {"how": "left", "on": "k", **DEFAULTS})
    assert join(counting("l", k=[1, 2]), right)["letter"].isna().tolist() == [False, True]


@pytest.mark.parametrize("others", [[], [2.0, None, 1.0]])
def test_the_two_zeros_of_arrows_floats_match_whatever_the_other_rows(others):
    left = counting("l", k=pd.array([*others, 0.0], "double[pyarrow]"))
    right = counting("r", k=pd.array([*others[::-1], -0.0], "double[pyarrow]"))
    join = Join(left[:0], right[:0], [("k", "k")], {"how": "inner", "on": "k", **DEFAULTS})
    assert len(join(left, right)) == len(others) + 1


def test_writing_to_a_result_leaves_its_inputs_alone():
    left, right = counting("l", k=[1, 2]), counting("r", k=[1, 2])
    joined = Join(left[:0], right[:0], [("k", "k")], {"how": "inner", "on": "k", **DEFAULTS})(left, right)
    joined.iloc[0, :] = 9
    assert (left.to_numpy().tolist(), right.to_numpy().tolist()) == ([[1, 0], [2, 1]],) * 2
