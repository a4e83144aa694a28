"""How far a run has come, and the scores on its way."""

from dataclasses import dataclass, field
from typing import NamedTuple

from unmurk.training.recipe import Recipe


class Row(NamedTuple):
    """One validation. `loss` is the mean since the row before; the first row, before any step, has none."""

    step: int
    epoch: float
    seconds: float
    learning_rate: float | None
    loss: float | None
    psnr: float
    ssim: float


@dataclass
class TrainingProgress:
    step: int = 0
    seconds: float = 0
    learning_rate: float | None = None
    loss_sum: float = 0  # since the last row
    history: list[Row] = field(default_factory=list)
    best: int | None = None  # the row whose weights the learner remembers
    keeps_best: bool = False  # Runs of release 0.1.0 stored neither of these two, and kept their last weights.

    def fraction(self, recipe: Recipe, epoch_size: int, steps_ahead: float = 0) -> float:
        """The used share of the budget that will end first."""
        step = self.step + steps_ahead
        used = (
            (self.seconds / 60, recipe.minutes),
            (step * recipe.batch / epoch_size, recipe.epochs),
            (step, recipe.steps),
        )
        return max(amount / budget for amount, budget in used if budget)

    @property
    def kept(self) -> Row:
        """The validation of the weights that the model gets."""
        return self.history[self.best if self.keeps_best and self.best is not None else -1]

    @property
    def steps_since_row(self) -> int:
        return self.step - (self.history[-1].step if self.history else 0)

    @property
    def loss(self) -> float | None:
        return self.loss_sum / self.steps_since_row if self.steps_since_row else None

    def add_row(self, epoch: float, psnr: float, ssim: float) -> None:
        self.history.append(Row(self.step, epoch, self.seconds, self.learning_rate, self.loss, psnr, ssim))
        self.loss_sum = 0
