"""A network with its optimiser and the running average of its weights."""

import copy
import math

import torch
from accelerate import Accelerator
from accelerate.utils import broadcast
from torch import Tensor, nn

from unmurk.engine.models import ModelRecord
from unmurk.errors import UsageError
from unmurk.networks import build_network
from unmurk.networks.folder import load_network
from unmurk.training.examples import seeded
from unmurk.training.losses import Objective
from unmurk.training.muon import Muon
from unmurk.training.recipe import Recipe


def learning_rate(recipe: Recipe, progress: float) -> float:
    """Up from the floor in a line, a hold at the peak, then down to the floor in a cosine."""
    decay_start = recipe.warm_up + recipe.hold
    if progress < recipe.warm_up:
        height = progress / recipe.warm_up
    elif progress <= decay_start or decay_start == 1:
        height = 1
    else:
        height = (1 + math.cos(math.pi * min(1, (progress - decay_start) / (1 - decay_start)))) / 2
    return recipe.learning_rate * (recipe.floor + (1 - recipe.floor) * height)


class Learner:
    """With the `state` of a stored run, `start` gives only the architecture, and its weights are not read."""

    def __init__(
        self, recipe: Recipe, accelerator: Accelerator, start: ModelRecord, state: dict[str, Tensor] | None = None
    ) -> None:
        self._recipe, self._accelerator, self.start = recipe, accelerator, start
        self.network = _starting_network(recipe, start) if state is None else _untrained(recipe, start)
        objective = Objective(self.network, recipe).to(accelerator.device)
        objective.to(memory_format=torch.channels_last)
        self._average = copy.deepcopy(self.network).eval().requires_grad_(False)
        self.best = copy.deepcopy(self._average)  # the average as it was at its best validation
        for module in self.network.train().modules():
            if recipe.freeze_norms and isinstance(module, nn.BatchNorm2d):
                module.eval()
        for stage in _kept_stages(self.network, recipe):
            self.network.get_submodule(stage).eval().requires_grad_(False)
        optimizer = _optimizer(self.network, recipe, accelerator.mixed_precision)
        self._objective, self._optimizer = accelerator.prepare(objective, optimizer)
        if state is not None:
            self._load_state(state)

    @property
    def inherits_terms(self) -> bool:
        """Whether it holds weights of `start`. The noise meter does not count: it carries no conditions."""
        return not self._recipe.from_scratch or bool({*_kept_stages(self.network, self._recipe)} - {"meter"})

    def learn(self, inputs: Tensor, targets: Tensor, step: int, rate: float) -> Tensor:
        """One update. Returns this process's loss."""
        for group in self._optimizer.param_groups:
            group["lr"] = rate
        loss = self._objective(inputs.to(self._accelerator.device), targets.to(self._accelerator.device))
        self._accelerator.backward(loss)
        size = self._accelerator.clip_grad_norm_(self.network.parameters(), self._recipe.clip or math.inf)
        # Under fp16 the scaler skips an overflow by itself, and must see it.
        if size.isfinite() or self._accelerator.scaler is not None:
            self._optimizer.step()
        self._optimizer.zero_grad()
        self._update_average(step)
        return loss.detach()

    def average(self) -> nn.Module:
        """The network to score. Every process must call this: each has its own batch statistics."""
        broadcast(list(self._average.buffers()))
        return self._average

    def remember_as_best(self) -> None:
        self.best.load_state_dict(self._average.state_dict())

    def state(self) -> dict[str, Tensor]:
        tensors = self._networks(with_best=True).state_dict()
        for index, moments in self._optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer.{index}.{name}": moment for name, moment in moments.items()}
        return tensors

    def _load_state(self, tensors: dict[str, Tensor]) -> None:
        networks = self._networks(with_best=any(key.startswith("best.") for key in tensors))  # not in format 1
        networks.load_state_dict({key: tensors[key] for key in networks.state_dict()})
        optimizer = self._optimizer.state_dict()
        parameters = [parameter for group in self._optimizer.param_groups for parameter in group["params"]]
        for key, moment in tensors.items():
            if key.startswith("optimizer."):
                _, index, name = key.split(".")
                # Fused optimisers walk a parameter and its moments in step, so their memory layouts must match.
                laid_out = torch.empty_like(parameters[int(index)]).copy_(moment) if moment.ndim else moment
                optimizer["state"].setdefault(int(index), {})[name] = laid_out
        self._optimizer.load_state_dict(optimizer)

    def _networks(self, with_best: bool) -> nn.Module:
        best = {"best": self.best} if with_best else {}
        return nn.ModuleDict({"network": self.network, "average": self._average, **best})

    @torch.no_grad()
    def _update_average(self, step: int) -> None:
        # Early on it spans about the last eighth of the steps, so that a short run is not held back by its start.
        weight = max(1 - self._recipe.averaging, 8 / (step + 8))
        stage = "" if self._recipe.stage == "both" else self._recipe.stage
        parts = (network.get_submodule(stage) for network in (self._average, self.network))
        kept, new = ((*part.parameters(), *part.buffers()) for part in parts)
        for average, current in zip(kept, new, strict=True):
            if average.is_floating_point():
                average.lerp_(current, weight)


def _kept_stages(network: nn.Module, recipe: Recipe) -> list[str]:
    """Those that the run leaves as they are. Only made noise can teach the meter, so it learns on its own."""
    trained = ("tone", "detail") if recipe.stage == "both" else (recipe.stage,)
    return [stage for stage in ("tone", "meter", "detail") if hasattr(network, stage) and stage not in trained]


def _untrained(recipe: Recipe, record: ModelRecord) -> nn.Module:
    with seeded(recipe.seed):
        return build_network(record.architecture, **(record.config | recipe.network))


def _starting_network(recipe: Recipe, record: ModelRecord) -> nn.Module:
    start = load_network(record)
    if recipe.stage != "both" and not hasattr(start, recipe.stage):
        raise UsageError(f"{recipe.model} has no {recipe.stage} stage")
    if recipe.from_scratch:
        network = _untrained(recipe, record)
        for kept in _kept_stages(network, recipe):
            if any(key.startswith(kept) and value != record.config[key] for key, value in recipe.network.items()):
                raise UsageError(f"the {kept} stage is kept, so its network settings cannot change")
            setattr(network, kept, start.get_submodule(kept))
        return network
    if record.config | recipe.network != record.config:
        raise UsageError(f"the weights of {recipe.model} do not fit these network settings", "add --from-scratch")
    return start.requires_grad_()


def _optimizer(network: nn.Module, recipe: Recipe, precision: str) -> torch.optim.Optimizer:
    groups = [
        {"params": [p for p in network.parameters() if p.ndim > 1], "weight_decay": recipe.weight_decay},
        {"params": [p for p in network.parameters() if p.ndim <= 1], "weight_decay": 0},  # biases, norms and slopes
    ]
    if recipe.optimizer == "sgd":
        return torch.optim.SGD(groups, recipe.learning_rate, recipe.momentum)
    betas = recipe.momentum, recipe.second_momentum
    if recipe.optimizer == "muon":
        return Muon(groups, recipe.learning_rate, betas, torch.bfloat16 if precision == "bf16" else torch.float32)
    return torch.optim.AdamW(groups, recipe.learning_rate, betas, fused=True)
