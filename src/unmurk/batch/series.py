"""`--series`: read every picture first, to give each job the goal that its neighbours set."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from unmurk.batch.jobs import Action, Job, Outcome, Report
from unmurk.batch.storage import Location

if TYPE_CHECKING:
    from unmurk.files.series import Shot
    from unmurk.series import Goal

type Run = Callable[[Iterable[Job], Report], None]


def find_goals(pictures: Iterable[Location], run: Run) -> dict[Location, Goal]:
    """Each folder is one series. A picture that cannot be read gets no goal, and its own job will say why."""
    folders: dict[Location, dict[Location, Shot]] = defaultdict(dict)

    def keep(outcome: Outcome) -> None:
        if outcome.shot:
            folders[outcome.source.parent][outcome.source] = outcome.shot

    run((Job(picture, picture, action=Action.READ) for picture in pictures), keep)
    from unmurk.files.series import goals_of  # Only now, since workers start fastest from a light process.

    goals: dict[Location, Goal] = {}
    while folders:
        goals |= goals_of(folders.popitem()[1])
    return goals
