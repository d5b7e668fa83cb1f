"""The paper's rule: each neuron is Important, Plastic or Unimportant, by its activation trace."""

from collections.abc import Collection
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from ..errors import InputError
from . import connections
from .connections import IMPORTANT, OPTIONS, PLASTIC, SLOW_DECAY, UNIMPORTANT, Rules
from .guard import Guard, Note
from .layers import Call, Dense, Normalisation, matrix_of, put_back
from .protector import Interval, Protector
from .survey import Excluded, Survey, parameters_before

_EQUATIONS = frozenset((5, 6, 7))
_USUAL_WINDOW = 2500
_KINDS = "linear", "convolution", "attention", "normalisation"


class _Neurons(Guard):
    """A layer's output neurons. For a normalisation layer that is all there is."""

    sides: tuple[str, ...] = ("output",)

    def __init__(self, layer: Dense, neo: "NEO"):
        super().__init__(layer)
        self._neo = neo
        self._notes: list[Note] = []  # a mean for each side

    def observe(self, call: Call) -> None:
        layer = self.layer
        activity = layer.channel_means(layer.outputs(call).relu(), call.padding)
        self._notes.append(note := [activity])
        source, their_note = self._neo._latest
        # A layer that feeds a normalisation is as active as that leaves it.
        fed = isinstance(layer, Normalisation) and source and call.given[0].is_set_to(source[0])
        if fed and their_note[0].shape == activity.shape:
            their_note[0] = activity
        self._neo._latest = [call.output], note

    def notes(self) -> list[Note]:
        return self._notes

    def discard(self) -> None:
        self._notes, self.copies = [], []

    def commit(self, notes: list[Note], samples: int) -> None:
        """Eq. 1, over the present window."""
        if not notes or not samples:
            return
        state = self.state
        state["samples"] = state.get("samples", 0) + samples
        for side, means in zip(self.sides, zip(*notes, strict=True), strict=True):
            mean = means[0] if len(means) == 1 else torch.stack(means).mean(0)
            trace = state.get(f"{side}_trace", mean)
            state[f"{side}_trace"] = trace.lerp(mean, samples / state["samples"])

    def end_window(self, strength: float) -> None:
        if "samples" not in self.state:
            return
        state, before = self.state, dict(self.state)
        for side in self.sides:
            trace = state[f"{side}_previous"] = state.pop(f"{side}_trace").nan_to_num(0, 0)
            states = state.get(f"{side}_states", torch.full_like(trace, PLASTIC))
            state[f"{side}_states"] = connections.next_states(states, trace)
        if not (state.get("feeds_others") or isinstance(self.layer, Normalisation)):
            state["output_states"].fill_(IMPORTANT)
        state["frozen"] = state["output_states"] == IMPORTANT
        state["important"] = state["frozen"].nonzero()[:, 0]
        del state["samples"], state["output_previous"]
        self._update_connections(before)

    def before_step(self, plain: bool) -> None:
        if "important" in self.state:
            own = self.layer.parameters[len(self.sides) - 1 :]
            self.copies = [(p, p.clone()) for p in own if p.grad is not None]

    def after_step(self) -> None:
        for now, before in self.copies:
            torch.where(self.state["frozen"].view_as(now), before, now, out=now)

    def counts(self) -> dict[str, int]:
        size = self.layer.weight.numel() if len(self.sides) == 1 else len(self.layer.weight)
        states = self.state.get("output_states", torch.full((size,), PLASTIC))
        names = {"important": IMPORTANT, "plastic": PLASTIC, "unimportant": UNIMPORTANT}
        return {name: int((states == value).sum()) for name, value in names.items()}

    def _update_connections(self, before: dict[str, Any]) -> None:
        pass


class _Connections(_Neurons):
    sides = ("output", "input")

    def observe(self, call: Call) -> None:
        super().observe(call)
        self._notes[-1].append(self.layer.input_means(self.layer.inputs(call).abs(), call.padding))

    def discard(self) -> None:
        super().discard()
        self._rows_before: Tensor | None = None

    def before_step(self, plain: bool) -> None:
        super().before_step(plain)
        self._rows_before, weight = None, self.layer.weight
        if "important" in self.state and weight.grad is not None:
            self._rows_before = weight.index_select(0, self.state["important"]).flatten(1)

    def after_step(self) -> None:
        super().after_step()
        if self._rows_before is None:
            return
        state, rules = self.state, self._neo._rules
        matrix = matrix_of(self.layer.weight)
        rows, plastic = matrix.index_select(0, state["important"]), state["plastic"]
        if 5 in rules.printed:
            trace, reference = self._by_column(state["input_previous"]), state["reference"]
            decayed = rules.slow_decay(
                rows[:, plastic], reference.to(rows.dtype), trace[plastic], self.layer.name
            )
        rows.mul_(state["kept"]).addcmul_(self._rows_before, state["undone"])
        if 5 in rules.printed:
            rows[:, plastic] = decayed
        else:
            pull = state["reference"].to(rows.dtype) * SLOW_DECAY
            rows.scatter_add_(1, plastic.expand(len(rows), -1), pull)
        matrix.index_copy_(0, state["important"], rows)
        put_back(matrix, self.layer.weight)

    def _by_column(self, values: Tensor) -> Tensor:
        return values.repeat_interleave(self.layer.weight[0, 0].numel())

    def _update_connections(self, before: dict[str, Any]) -> None:
        """Table 1, as a factor on each column's new and old weights, and the reference weights."""
        state, rules, name = self.state, self._neo._rules, self.layer.name
        trace, sources = state["input_previous"], self._by_column(state["input_states"])
        gates = self._by_column(connections.gates(trace, before.get("input_previous")))
        fast = self._by_column(rules.fast_decay_rates(trace, before["samples"], name))
        decays = torch.where(sources == PLASTIC, SLOW_DECAY, fast)
        state["kept"] = torch.where(sources == IMPORTANT, gates, 1 - decays)
        state["undone"] = torch.where(sources == IMPORTANT, 1 - gates, 0)
        state["plastic"] = (sources == PLASTIC).nonzero()[:, 0]
        matrix = matrix_of(self.layer.weight)
        references = matrix.clamp(-6e4, 6e4).half()
        if "reference" in before:
            references[before["important"][:, None], before["plastic"]] = before["reference"]
        state["reference"] = references[state["important"][:, None], state["plastic"]]
        if state.get("fed_by_others") and self.layer.weight.requires_grad:
            idle = (state["output_states"] != IMPORTANT)[:, None] & (sources == UNIMPORTANT)
            renewed = rules.renew(matrix, self._neo._clock.total + matrix.numel(), name)
            matrix[idle] = connections.checked(renewed[idle], 7, name)
        put_back(matrix, self.layer.weight)


class NEO(Protector[_Neurons]):
    """Daram and Kudithipudi's neuron states: connections into much-used neurons hardly change.

    It is sensitive to the optimiser and to the initial weights. `Subspace` forgets less.

    Parameters
    ----------
    network, optimizer
        Train them as usual from here on.
    interval
        The samples between updates of the states (the paper's T). With "auto" an update also
        comes as soon as the inputs shift. With None only `end_task` updates them.
    exclude
        Modules to leave alone, or their names, such as a head for each task.
    unimportant
        What an update does to connections from Unimportant neurons to others that are not
        Important: "rescale", "unchanged", "prune" or "reinitialise".
    printed
        For study: which of Eq. 5, 6 and 7 to use as the paper prints them, or True for all.
    """

    def __init__(
        self,
        network: nn.Module,
        optimizer: Optimizer,
        interval: Interval = _USUAL_WINDOW,
        exclude: Excluded = None,
        unimportant: str = "rescale",
        printed: bool | Collection[int] = False,
    ):
        option = str(unimportant).replace("-", "").replace("ize", "ise")
        if option not in OPTIONS:
            raise InputError(f"unimportant must be one of {OPTIONS}, not {unimportant!r}")
        equations = _EQUATIONS if printed is True else printed or ()
        if not isinstance(equations, Collection) or not _EQUATIONS.issuperset(equations):
            raise InputError(f"printed must be True, False or some of (5, 6, 7), not {printed!r}")
        self._rules = Rules(option, frozenset(equations))
        super().__init__(network, optimizer, interval, exclude)

    def _settings(self) -> dict[str, Any]:
        rules = {"unimportant": self._rules.unimportant, "printed": sorted(self._rules.printed)}
        return {**super()._settings(), **rules}

    def _suits(self, layer: Dense) -> bool:
        return layer.kind in _KINDS and not layer.transposed

    def _guard_for(self, layer: Dense) -> _Neurons:
        return (_Neurons if isinstance(layer, Normalisation) else _Connections)(layer, self)

    def _hook(self, found: Survey) -> None:
        super()._hook(found)
        self._unplaced = {layer for layer in found.layers if not isinstance(layer, Normalisation)}

    def _observe(self, layer: Dense, call: Call) -> None:
        if layer in self._unplaced and isinstance(call.given[0], Tensor):
            self._place(layer, call.given[0])
        if guard := self._guards.get(layer.name):
            guard.observe(call)

    def _place(self, layer: Dense, inputs: Tensor) -> None:
        """Learn from the autograd graph which layers are neither the first nor the last."""
        self._unplaced.remove(layer)
        earlier = parameters_before(inputs, self._walked)
        for guard in self._guards.values():
            if id(guard.layer.weight) in earlier:
                guard.state["feeds_others"] = True
        if inputs.requires_grad and layer.name in self._guards:
            self._guards[layer.name].state["fed_by_others"] = True

    def _forget_passes(self) -> None:
        super()._forget_passes()
        self._latest: tuple[list[Tensor], Note] = [], []
        self._walked: set[Any] = set()

    def _automatic_window(self) -> float:
        return _USUAL_WINDOW
