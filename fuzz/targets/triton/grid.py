"""Runs the blocks of one launch, in some order."""

import itertools
import random
import threading
from collections import deque
from collections.abc import Callable

import numpy as np

from fuzz.targets.triton.language import BUILDER, interpreted

_MOST_ROUNDS = 50  # for each block, in which all blocks only wait


class DeadlockError(RuntimeError):
    pass


def run_grid(block: Callable[[], object], grid: tuple[int, ...], order: str, waits: bool) -> None:
    """`waits` says that blocks wait for each other."""
    places = [each[::-1] for each in itertools.product(*map(range, grid[::-1]))]
    if order == "shuffled":
        random.Random(0).shuffle(places)
    elif order == "reversed":
        places.reverse()

    def run(place: tuple[int, ...]) -> None:
        BUILDER.grid_idx = place
        with np.errstate(all="ignore"):
            block()

    BUILDER.grid_dim, BUILDER.pause = grid, lambda: None
    with interpreted():
        if waits and places:
            _in_turns(run, places)
        else:
            for place in places:
                run(place)


def _in_turns(run: Callable[[tuple[int, ...]], None], places: list[tuple[int, ...]]) -> None:
    """A thread for each block. One runs at a time, until its next atomic operation."""
    turns = deque(threading.Semaphore(0) for _ in places)
    errors: list[BaseException] = []
    pauses = itertools.count()

    def pause() -> None:
        place, turn = BUILDER.grid_idx, turns[0]
        turns.rotate(-1)
        turns[0].release()
        turn.acquire()
        BUILDER.grid_idx = place
        if errors or next(pauses) > _MOST_ROUNDS * len(places) ** 2:
            raise DeadlockError("the blocks of a kernel wait for each other for ever")

    def take_turns(place: tuple[int, ...], turn: threading.Semaphore) -> None:
        turn.acquire()
        try:
            run(place)
        except BaseException as error:
            errors.append(error)
        turns.popleft()
        if turns:
            turns[0].release()

    BUILDER.pause = pause
    threads = [
        threading.Thread(target=take_turns, args=pair) for pair in zip(places, turns, strict=True)
    ]
    for thread in threads:
        thread.start()
    turns[0].release()
    for thread in threads:
        thread.join()
    if errors:
        raise errors[0]
