"""The planner: which scratch assay would teach the most, and which is the cheapest that is precise enough."""

from .planner import plan_scratch
from .result import ScratchPlan

__all__ = ["ScratchPlan", "plan_scratch"]
