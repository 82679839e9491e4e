import json
import re
from pathlib import Path

import numpy as np
import pyarrow as pa

import cleave

ROOT = Path(__file__).parents[2]


def events(rows, seed=0):
    """A table whose column `row` counts the rows."""
    random = np.random.default_rng(seed)
    return pa.table(
        {
            "row": np.arange(rows),
            "user": random.integers(0, 10**9, rows),
            "city": pa.array(random.integers(0, 5000, rows), mask=random.random(rows) < 0.1).cast(pa.string()),
        }
    )


def composed(*terms):
    documents = [json.loads(term.to_json()) for term in terms]
    return cleave.Scheme.from_json(json.dumps({"version": 1, "kind": "composed", "terms": documents}))


def snippets(page, language):
    """Returns the code of a page under docs/, by the heading that it stands under."""
    found = {}
    for section in re.split(r"^#+ (?=[A-Za-z])", (ROOT / "docs" / page).read_text(), flags=re.MULTILINE):
        if blocks := re.findall(rf"^```{language}\n(.*?)^```", section, re.MULTILINE | re.DOTALL):
            found[section.partition("\n")[0]] = "".join(blocks)
    return found


def ids_of(data, scheme, **options):
    return pa.array(cleave.route(data, scheme, **options)).to_numpy()


def assert_moved(parts, table, ids, count):
    """Holds parts to a stable sort of the table by its ids."""
    want = table.take(np.argsort(ids, kind="stable"))
    assert len(parts) == count
    assert parts.offsets == [0, *np.cumsum(np.bincount(ids, minlength=count))]
    assert pa.table(parts).equals(want)
    for i, (part, taken) in enumerate(zip(parts, parts.to_pyarrow(), strict=True)):
        rows = want[parts.offsets[i] : parts.offsets[i + 1]]
        assert len(part) == len(rows)
        assert pa.table(part).equals(rows)
        assert taken.equals(rows, check_metadata=True)
        assert pa.table(pa.record_batch(part)).equals(rows)
