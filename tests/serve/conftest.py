from contextlib import ExitStack

import pytest
from starlette.testclient import TestClient

from everlearn.jobs.learning import Lesson
from everlearn.serve import create_app, serving


@pytest.fixture
def model(tmp_path):
    return tmp_path / "m.everlearn"


@pytest.fixture
def connect(model):
    """Starts a server in this process, and gives a client of it."""
    with ExitStack() as stack:

        def start(encoder="vectors", access=None, **settings):
            service = stack.enter_context(serving(model, Lesson(str(encoder), settings=settings)))
            return stack.enter_context(TestClient(create_app(service, access), "http://localhost"))

        start.stop = stack.close
        yield start
