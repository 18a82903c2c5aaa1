"""The scheduler, with no worker: it is a function of the campaign's state."""

from dataclasses import replace

import pytest

from fuzz.campaign.scheduler import MANY_WAITING, Rank, TargetState, Task, Waiting, Work, next_task

NEW, UNEXPLAINED, ASIDE, KNOWN = (Waiting(at, rank) for at, rank in enumerate(Rank))


def state(*waiting, **more):
    return TargetState(**{"search_seconds": 100.0, "waiting": waiting, **more})


def chosen(target, in_time=True):
    task = next_task([target], in_time)
    return task and (task.work if task.failure is None else task.failure)


def test_new_buckets_go_first_and_known_ones_last():
    order, waiting = [], [KNOWN, ASIDE, UNEXPLAINED, NEW]
    while waiting:
        order.append(chosen(state(*waiting)))
        waiting = [each for each in waiting if each.id != order[-1]]
    assert order == [NEW.id, UNEXPLAINED.id, ASIDE.id, KNOWN.id]


def test_a_bucket_that_has_had_its_turn_and_a_hang_wait_for_the_others():
    fresh = replace(UNEXPLAINED, id=7)
    for slow in (replace(fresh, id=8, triaged=1), replace(fresh, id=8, hangs=True)):
        assert chosen(state(slow, fresh)) == fresh.id


@pytest.mark.parametrize("triage_costs", [0.5, 5.0])
def test_triage_gets_about_a_third_however_many_failures_wait(triage_costs):
    search = triage = 0.0
    for _ in range(1000):
        if chosen(state(NEW, search_seconds=search, triage_seconds=triage)) is Work.SEARCH:
            search += 2
        else:
            triage += triage_costs
    assert 0.3 < triage / (search + triage) < 0.42


def test_known_buckets_only_get_spare_time():
    assert chosen(state(KNOWN, triage_seconds=20, optional_seconds=20)) is Work.SEARCH
    assert chosen(state(KNOWN, can_search=False)) is None


def test_triage_takes_all_when_the_search_is_done_or_the_queue_is_long():
    assert chosen(state(UNEXPLAINED, triage_seconds=900, can_search=False)) == UNEXPLAINED.id
    assert chosen(state(*[UNEXPLAINED] * MANY_WAITING, triage_seconds=900)) == UNEXPLAINED.id


def test_past_the_time_only_new_buckets_are_triaged():
    assert chosen(state(NEW, UNEXPLAINED, triage_seconds=900), in_time=False) == NEW.id
    assert chosen(state(UNEXPLAINED), in_time=False) is None


def test_the_target_with_the_least_time_goes_first():
    assert next_task([state(), state(search_seconds=3)], True) == Task(1, Work.SEARCH)
    assert next_task([state(), TargetState(is_prepared=False)], True) == Task(1, Work.PREPARE)
    assert next_task([state(), TargetState(can_search=False)], True) == Task(0, Work.SEARCH)
