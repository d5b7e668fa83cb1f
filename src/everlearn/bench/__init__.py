"""Both papers' benchmarks, for our methods, their rivals and learners of your own."""

from .measures import Result
from .methods import METHODS
from .running import run
from .scenarios import SCENARIOS, from_arrays
from .streams import Scenario, Stream, Task

__all__ = ["METHODS", "SCENARIOS", "Result", "Scenario", "Stream", "Task", "from_arrays", "run"]
