from fuzz.campaign.sweep import SweepCursor


def test_what_was_running_or_cut_short_is_done_by_the_next_run():
    cursor = SweepCursor()
    first, second, third = (cursor.take(10) for _ in range(3))
    cursor.settle(third, third.stop, 45)
    cursor.settle(first, 4, 45)
    assert cursor.done == 14
    resumed, rest = SweepCursor.resumed(cursor.stored), []
    while resumed.has_more:
        rest += (taken := resumed.take(7))
        resumed.settle(taken, taken.stop, 45)
    assert [each for each in rest if each < 45] == [*range(4, 10), *second, *range(30, 45)]
    assert resumed.done == 45


def test_other_samples_start_it_anew():
    cursor = SweepCursor(size=45, next=20)
    cursor.settle(taken := cursor.take(5), taken.stop, 50)
    assert (cursor.done, cursor.take(5)) == (0, range(5))
