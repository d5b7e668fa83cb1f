"""The HTTP API, and the page for teaching."""

from .. import extras

for _module in ("fastapi", "prometheus_client", "python_multipart", "uvicorn"):
    extras.require(_module, "serve", "the server")

from .access import Access  # noqa: E402
from .app import create_app  # noqa: E402
from .service import Service, serving  # noqa: E402

__all__ = ["Access", "Service", "create_app", "serving"]
