"""One measure to a file, each with its metrics. The names here are what an evaluation of your own needs."""

from gazebench.evaluation.base import Evaluation, File, Flag
from gazebench.evaluation.context import Context
from gazebench.evaluation.metric import Metric
from gazebench.evaluation.scores import Score
from gazebench.evaluation.stream import Stream
from gazebench.evaluation.undefined import Undefined

__all__ = ["Context", "Evaluation", "File", "Flag", "Metric", "Score", "Stream", "Undefined"]
