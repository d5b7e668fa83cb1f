"""Joining a Ray cluster, or starting one that talks to nobody else."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from unittest import mock

import ray

from ..errors import FileError, one_line

# Ray's switch for a cluster of one machine. It keeps every process on loopback.
_ALONE = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}


@contextmanager
def connected(address: str = "local", cpus: int | None = None) -> Iterator[None]:
    """Be connected to Ray inside the block. A connection that exists already is used, and kept.

    "local" starts Ray with `cpus` workers, on loopback, with no dashboard and no usage reports.
    """
    if ray.is_initialized():
        yield
        return
    with _alone() if address == "local" else mock.patch.dict(os.environ):
        try:
            ray.init(
                address,
                num_cpus=cpus,
                include_dashboard=False,
                logging_level=logging.ERROR,
                log_to_driver=False,
            )
        except (ConnectionError, RuntimeError, ValueError) as error:
            raise FileError(f"Ray at {address!r} cannot be used: {one_line(error)}") from error
        try:
            yield
        finally:
            ray.shutdown()


@contextmanager
def _alone() -> Iterator[None]:
    with (
        mock.patch.dict(os.environ, _ALONE),
        mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),  # read at import
        # Without a dashboard this process holds only the usage reporter, which asks the clouds'
        # metadata addresses where it runs even when it is switched off. Ray has no option for it.
        mock.patch("ray._private.node.Node.start_api_server"),
    ):
        yield
