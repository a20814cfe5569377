"""Files of bags or sentences to `datasets` rows."""

from .builders import load_benchmark
from .knowledge_base import load_triples
from .loading import load_bags
from .schema import FEATURES
from .statistics import bag_statistics
from .writing import write_bags

__all__ = ["FEATURES", "bag_statistics", "load_bags", "load_benchmark", "load_triples", "write_bags"]
