import pytest

from everlearn.neo import NEO, Subspace


@pytest.fixture(params=[NEO, Subspace])
def rule(request):
    return request.param
