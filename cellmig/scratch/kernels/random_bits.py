"""Random numbers for the kernels. They are inlined, since a call to numpy's generator costs more than a hop."""

from typing import Any

import numpy as np

from ...compilation import helper
from .lanes import load, store


@helper
def random_word(state: Any) -> tuple[Any, Any]:
    """64 random bits and the next state, by SplitMix64."""
    state += np.uint64(0x9E3779B97F4A7C15)
    word = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31)), state


@helper
def high_below(word: Any, limit: Any) -> Any:
    """A whole number below `limit`, from the high half of a random word."""
    return np.int64(((word >> np.uint64(32)) * np.uint64(np.uint32(limit))) >> np.uint64(32))


@helper
def low_below(word: Any, limit: Any) -> Any:
    """A whole number below `limit`, from the low half of a random word."""
    return high_below(word << np.uint64(32), limit)


@helper
def unit(word: Any) -> Any:
    """A number in [0, 1), from the top 53 bits of a random word."""
    return np.int64(word >> np.uint64(11)) * 2.0**-53


@helper
def random_lanes(state: Any) -> tuple[Any, Any]:
    """512 random bits and the next state, by eight SFC64 generators."""
    a, b, c, counter = state
    bits = a + b + counter
    return bits, (b ^ (b >> 11), c + (c << 3), ((c << 24) | (c >> 40)) + bits, counter + 1)


@helper
def load_generators(seeds: Any) -> tuple[Any, Any]:
    """The states of `random_lanes` and `random_word`, from four rows of random words."""
    return (load(seeds, 0), load(seeds, 1), load(seeds, 2), np.int64(seeds[3, 0])), seeds[3, 1]


@helper
def store_generators(seeds: Any, lanes_state: Any, word_state: Any) -> None:
    """Keep the states for the next call."""
    store(seeds, 0, lanes_state[0])
    store(seeds, 1, lanes_state[1])
    store(seeds, 2, lanes_state[2])
    seeds[3, 0], seeds[3, 1] = lanes_state[3], word_state
