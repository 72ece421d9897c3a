"""Partial pooling of units that differ, under a simulator that is only nearly true.

Each unit has its own parameters, drawn about a typical unit's. Its statistics are Gaussian about the simulator's, with
the simulator's own scatter (Wood, 2010) plus a discrepancy whose size is learnt (Kennedy and O'Hagan, 2001).
"""

from .emulator import Replicate
from .posterior import Hierarchy, Pooled, Term, Unseen
from .search import Search, run_searches

__all__ = ["Hierarchy", "Pooled", "Replicate", "Search", "Term", "Unseen", "run_searches"]
