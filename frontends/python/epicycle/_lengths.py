"""Lengths that transform quickly."""

import functools
import operator
from typing import SupportsIndex


@functools.lru_cache(typed=True)
def next_fast_len(target: SupportsIndex, real: bool = False) -> int:
    """As `scipy.fft.next_fast_len`: the least length from `target` with no prime factor past 11,
    or past 5 for a real transform."""
    least = operator.index(target)
    if not 0 <= least < 1 << 60:
        raise ValueError(f"target is {least}; it must be from 0 to 2**60 - 1")
    odd_parts = [1]
    for prime in (3, 5) if real else (3, 5, 7, 11):
        # Each product that is appended is multiplied in its turn.
        for part in odd_parts:
            if part < least:
                odd_parts.append(part * prime)
    return least and min(part << ((least - 1) // part).bit_length() for part in odd_parts)
