"""Requests that arrive together go through the encoder, or the classifier, as one batch."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

_ENOUGH_ITEMS = 64


class Batcher:
    """`work` gives a result for each item. It never waits for more than have already come."""

    def __init__(self, work: Callable[[list[Any]], Awaitable[Sequence[Any]]]):
        self._work = work
        self._waiting: list[tuple[Sequence[Any], asyncio.Future[Sequence[Any]]]] = []
        self._worker: asyncio.Task[None] | None = None

    async def __call__(self, items: Sequence[Any]) -> Sequence[Any]:
        """A large request goes in parts, so that small ones get their turn in between."""
        results: list[Any] = []
        for start in range(0, len(items), 4 * _ENOUGH_ITEMS):
            answer = asyncio.get_running_loop().create_future()
            self._waiting.append((items[start : start + 4 * _ENOUGH_ITEMS], answer))
            if not self._worker or self._worker.done():
                self._worker = asyncio.create_task(self._drain())
            results.extend(await answer)
        return results

    async def _drain(self) -> None:
        while self._waiting:
            await asyncio.sleep(0)  # lets requests that have been read join
            taken, items = [], list[Any]()
            while self._waiting and len(items) < _ENOUGH_ITEMS:
                own, answer = self._waiting.pop(0)
                taken.append((slice(len(items), len(items) + len(own)), answer))
                items.extend(own)
            failure = None
            try:
                results = await self._work(items)
            except Exception as error:
                failure = error
            for rows, answer in taken:
                if answer.cancelled():
                    continue
                if failure:
                    answer.set_exception(failure)
                else:
                    answer.set_result(results[rows])
