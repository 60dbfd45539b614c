import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from stream.core.entries import ENTRY, first_of_each
from stream.core.recent import PAGE, Recent


def entries(numbers, time=0):
    rows = np.zeros(len(numbers), ENTRY)
    # Pairs of keys share their high half, and so their bucket.
    rows["key"]["high"], rows["key"]["low"], rows["time"] = np.asarray(numbers) // 2, numbers, time
    return rows


def remembered(recent, numbers):
    slots = recent.find(entries(numbers)["key"])
    return dict(
        zip(
            np.asarray(numbers)[slots >= 0].tolist(),
            recent.entries(slots[slots >= 0])["time"].tolist(),
            strict=True,
        )
    )


@given(
    st.lists(st.tuples(st.integers(1, 3 * PAGE), st.booleans()), max_size=12),
    st.randoms(use_true_random=True),
)
def test_the_newest_entries_are_found_and_survive_a_restart_from_the_compacted_journal(batches, random):
    recent, journal, added = Recent(2 * PAGE), {}, []
    for size, restart in batches:
        numbers = random.choices(range(1500), k=size)
        recent.add(entries(numbers, np.arange(len(added), len(added) + size)))
        added += numbers
        journal.update(recent.changes())
        if restart:
            recent = Recent(2 * PAGE)
            recent.restore(journal)

        newest = {number: time for time, number in list(enumerate(added))[-2 * PAGE :]}
        found = remembered(recent, range(1500))
        assert found == newest


def test_commits_of_one_entry_leave_a_bounded_journal():
    recent, journal = Recent(4 * PAGE), {}
    for number in range(10 * PAGE):
        recent.add(entries([number]))
        journal.update(recent.changes())

    assert len(journal) == 4 + PAGE - 1
    assert len(remembered(recent, range(10 * PAGE))) == 4 * PAGE


def test_a_journal_opens_with_another_capacity():
    recent, journal = Recent(4 * PAGE), {}
    for capacity, start in ((8 * PAGE, 0), (2 * PAGE, 3000), (4 * PAGE, 6000)):
        recent.add(entries(range(start, start + 3000)))
        journal.update(recent.changes())
        recent = Recent(capacity)
        recent.restore(journal)

        assert len(remembered(recent, range(start + 3000 - 2 * PAGE, start + 3000))) == 2 * PAGE


def test_the_first_of_each_key_is_marked():
    assert first_of_each(entries([4, 5, 4, 9, 5])["key"].copy()).tolist() == [True, True, False, True, False]
