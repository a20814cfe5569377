"""Models, processor and pipeline. The files are copied flat into every saved model, so they import only siblings."""

from transformers import AutoConfig, AutoModel, AutoProcessor
from transformers.pipelines import PIPELINE_REGISTRY

from .configuration_bagre import BagREConfig, PassageAttConfig
from .modeling_bag_re import BertForBagRE
from .modeling_passage_att import BertForPassageAtt
from .pipeline_bagre import TASK, BagRelationExtractionPipeline
from .processing_bagre import BagProcessor
from .records import InputError
from .scoring import Scorer

__all__ = [
    "BagProcessor",
    "BagREConfig",
    "BagRelationExtractionPipeline",
    "BertForBagRE",
    "BertForPassageAtt",
    "InputError",
    "PassageAttConfig",
    "Scorer",
]

for _config, _model in ((BagREConfig, BertForBagRE), (PassageAttConfig, BertForPassageAtt)):
    AutoConfig.register(_config.model_type, _config)
    AutoModel.register(_config, _model)
    AutoProcessor.register(_config, BagProcessor)
    _config.register_for_auto_class()
    _model.register_for_auto_class()
BagProcessor.register_for_auto_class()
PIPELINE_REGISTRY.register_pipeline(TASK, pipeline_class=BagRelationExtractionPipeline, pt_model=AutoModel)
