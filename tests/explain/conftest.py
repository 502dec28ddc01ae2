import pytest

from tests.helpers import REGISTRY
from yolozoo.explain.generations import GENERATIONS
from yolozoo.explain.specimen import Specimen


@pytest.fixture(scope="module")
def specimens(cached_explorer):
    return {g.model: Specimen.named(g.model, REGISTRY) for g in GENERATIONS}
