"""The public names from which a user builds a network, or a part of one. No torch."""

from typing import TYPE_CHECKING

from .._base.network import models

if TYPE_CHECKING:
    from models import Architecture as Architecture
    from models import Encoder as Encoder
    from models import GraphInputs as GraphInputs
    from models import SemanticDecoder as SemanticDecoder
    from models import TranslationalDecoder as TranslationalDecoder
else:
    Architecture, GraphInputs = models.Architecture, models.GraphInputs
    Encoder, SemanticDecoder = models.Encoder, models.SemanticDecoder
    TranslationalDecoder = models.TranslationalDecoder
