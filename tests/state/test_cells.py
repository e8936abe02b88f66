from contextlib import closing

import pytest

from tagrec.settings import Settings
from tagrec.state.cells import ONLY, MemoryCells
from tagrec.state.codecs import record
from tagrec.state.stored_cells import StoredCells
from tagrec.store import open_store


@pytest.fixture
def stored(tmp_path):
    with closing(open_store(Settings(data=tmp_path))) as store:
        yield StoredCells(store)


def test_a_write_that_would_not_be_committed_is_refused(stored):
    for cells in MemoryCells(), stored:
        table = cells.table("numbers", record(int, 0))
        with pytest.raises(TypeError, match="`put` or `edit`"):
            table[ONLY] = 1
        with pytest.raises(TypeError, match="`put` or `edit`"):
            table.update({ONLY: 1})
        table.put(ONLY, 2)
        assert table[ONLY] == 2
    assert [*dict(stored.changes())] == [("numbers", *ONLY)]


def test_only_reading_and_loading_go_to_the_store(stored):
    table = stored.table("numbers", record(int, 0))
    with pytest.raises(LookupError, match="before it was loaded"):
        table[ONLY]
    assert table.read(ONLY) == table[ONLY] == 0
