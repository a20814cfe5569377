"""The metrics as NumPy functions. Each folder is also an `evaluate` module, and stands alone."""

from .attention_accuracy.pairwise import pairwise_accuracy
from .pr_auc.ranking import Ranking, ranking_metrics

__all__ = ["Ranking", "pairwise_accuracy", "ranking_metrics"]
