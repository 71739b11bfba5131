"""How the plants' parameters become the federation's."""

from fedfault_server.aggregation.attentive import Attentive
from fedfault_server.aggregation.base import Aggregation
from fedfault_server.aggregation.elementwise import Elementwise

RULES: dict[str, type[Aggregation]] = {"attention": Attentive, "elementwise": Elementwise, "mean": Aggregation}

__all__ = ["RULES", "Aggregation", "Attentive", "Elementwise"]
