"""Wheels of fortune: one random word decides, for every run of a block, an event whose probability is the run's own.

A wheel has 64 slots. A run whose probability is p wins on ⌊64p⌋ of the first 63, and the last slot spins a finer
wheel, which settles the remainder. Each run's slots start at an offset of its own, so that runs win apart. A slot has
a row for each of the counts 0 to 4, since the probabilities here depend on how many sites are occupied.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...arrays import Array
from ...compilation import compiled, helper
from .lanes import everywhere, load, store, zeros

SLOTS, _LEVELS, _COUNTS = 64, 5, 5  # a probability is resolved to 64⁻⁵
NEXT_WHEEL = SLOTS * _LEVELS  # slots from one wheel to the next


def draw_offsets(runs: int, rng: np.random.Generator) -> NDArray[np.int64]:
    """Where each run's slots start."""
    return rng.integers(SLOTS - 1, size=runs)


def make_wheels(offsets: NDArray[np.int64], *chances: Array) -> NDArray[np.uint64]:
    """A wheel for each table of probabilities, shape (run, count). A table of one column holds for every count."""
    wheels = zeros(len(chances) * NEXT_WHEEL * _COUNTS)
    for wheel, table in zip(np.split(wheels, len(chances)), chances, strict=True):
        fill(wheel, np.array(table, float, order="C"), offsets, _LEVELS)
    return wheels


@compiled(_nrt=False)
def fill(wheel: Any, chances: Any, offsets: Any, levels: int) -> None:
    """Set a wheel to the probabilities (run, count), rounded down to a multiple of 64 to the power of −`levels`."""
    (runs, given), rows = chances.shape, levels * SLOTS * _COUNTS
    for row in range(rows):
        store(wheel, row, everywhere(False))
    for run in range(runs):
        word, bit = run // 64, np.uint64(1) << np.uint64(run % 64)
        for count in range(given):
            remainder = chances[run, count]
            for first in range(count, rows, SLOTS * _COUNTS):
                taken = min(int(remainder * SLOTS), SLOTS - 1)
                remainder = remainder * SLOTS - taken
                end = offsets[run] + taken
                wraps = end >= SLOTS - 1
                # Mark where the run's arc of slots begins and ends. The sweep below fills it in.
                wheel[first + _COUNTS * offsets[run], word] ^= bit
                wheel[first + _COUNTS * (end - wraps * (SLOTS - 1)), word] ^= bit
                wheel[first, word] ^= bit * np.uint64(wraps)
    for row in range(rows):
        if row % _COUNTS >= given:
            store(wheel, row, load(wheel, row - 1))
        elif row // _COUNTS % SLOTS:
            store(wheel, row, load(wheel, row) ^ load(wheel, row - _COUNTS))
    # Keep differences, since a choice among four then takes the fewest operations.
    for row in range(0, rows, _COUNTS):
        none, one, two, three = load(wheel, row), load(wheel, row + 1), load(wheel, row + 2), load(wheel, row + 3)
        store(wheel, row + 1, none ^ one)
        store(wheel, row + 2, none ^ two)
        store(wheel, row + 3, none ^ one ^ two ^ three)


@helper
def spin(first_slot: int, word: Any) -> Any:
    """The row on which the wheel that starts at `first_slot` stops, from the low 30 bits of a random word."""
    spins = np.int64(word)
    slot = first_slot + spins % SLOTS
    for _ in range(_LEVELS - 1):
        if spins % SLOTS < SLOTS - 1:
            break
        spins >>= 6
        slot += 1 + spins % SLOTS
    return slot * _COUNTS


@helper
def choose(mask: Any, if_set: Any, if_clear: Any) -> Any:
    """Each run's bit of one value or the other."""
    return if_clear ^ (mask & (if_set ^ if_clear))


@helper
def add_three(a: Any, b: Any, c: Any) -> tuple[Any, Any]:
    """The two binary digits of each run's a + b + c, the lower first."""
    either = a ^ b
    return either ^ c, choose(either, c, a)


@helper
def winners(wheels: Any, row: int, ones: Any, twos: Any) -> Any:
    """The runs that win, given the binary digits of each one's count from 0 to 3."""
    low = load(wheels, row) ^ (ones & load(wheels, row + 1))
    return low ^ (twos & (load(wheels, row + 2) ^ (ones & load(wheels, row + 3))))


@helper
def winners_to_four(wheels: Any, row: int, ones: Any, twos: Any, fours: Any) -> Any:
    """The same for counts that may reach 4. Higher ones count as 4."""
    return choose(fours, load(wheels, row + 4), winners(wheels, row, ones, twos))
