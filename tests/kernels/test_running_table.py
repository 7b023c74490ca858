import pickle
from collections import Counter

import numpy as np
import pytest

from sigt_core.kernels.tables import RunningTable, Table


def counted(table):
    rows, columns = table.rows().tolist(), table.columns().tolist()
    assert (rows, columns) == (sorted(rows), sorted(columns))
    return Counter({(rows[row], columns[column]): n for row, column, n in table.cells().tolist()})


@pytest.mark.parametrize("run", [1, 40])
@pytest.mark.parametrize("labels", [[0, 255], [*range(19), 255], range(256), [-100, *range(30)]])
def test_batches_add_up_and_new_labels_wait(rng, labels, run):
    def batch(size):
        return rng.choice(labels, (2, size // run)).repeat(run, axis=1)

    known = np.array(labels)
    running, expected = RunningTable(Table(known, known, None)), Counter((n, n) for n in labels)
    for size, is_masked in ((9000, False), (80, False), (70_000, True)):
        reference, result = batch(size)
        mask = rng.random(len(result) // run).repeat(run) < 0.7 if is_masked else None
        assert running.add(reference, result, mask) is None
        pairs = np.column_stack([reference, result])[slice(None) if mask is None else mask]
        expected.update(map(tuple, pairs.tolist()))
    for new in {77, 256, -1, 2**16, 2**31, 2**32, 2**48 + 1, -(2**63)} - {*labels}:
        old, strange = batch(9000)
        strange[2100] = new
        assert new in running.add(old, strange, None).columns()
        assert new in running.add(strange, old, None).rows()
    assert counted(pickle.loads(pickle.dumps(running)).table()) == expected
    assert counted(running.table() + running.table()) == expected + expected
