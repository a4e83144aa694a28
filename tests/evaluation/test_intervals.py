import numpy as np
import pytest
from scipy import stats

from unmurk.evaluation.intervals import interval, means, resampled_means
from unmurk.evaluation.measures import MEASURES
from unmurk.evaluation.scoring import Scored
from unmurk.evaluation.sets import Sample
from unmurk.evaluation.summary import summarise

VALUES = np.random.default_rng(0).normal(20, 3, 40)


def test_the_interval_is_scipys_percentile_bootstrap():
    expected = stats.bootstrap([VALUES], np.mean, method="percentile", random_state=1).confidence_interval
    assert interval(resampled_means(VALUES, range(40))) == pytest.approx(expected, abs=0.08)


def test_more_pictures_of_the_same_scenes_do_not_narrow_it():
    alone, repeated = (interval(resampled_means(VALUES.repeat(n), np.arange(40).repeat(n))) for n in (1, 5))
    assert repeated == pytest.approx(alone)


@pytest.mark.filterwarnings("error")
def test_gaps_are_left_out_and_too_little_gives_no_interval():
    values = np.tile(VALUES[:8, None], 4)
    values[:2, 0], values[:4, 1], values[0, 2], values[:, 3] = np.nan, np.nan, np.inf, np.nan
    assert means(values) == pytest.approx([VALUES[2:8].mean(), VALUES[4:8].mean(), np.inf, np.nan], nan_ok=True)
    assert [interval(draws) is not None for draws in resampled_means(values, range(8)).T] == [True, False, False, False]


@pytest.mark.parametrize(("measure", "sign"), [("psnr", 1), ("niqe", -1)])
def test_a_small_steady_lead_counts_and_a_fickle_one_does_not(measure, sign):
    methods = sign * np.stack([VALUES - 0.1, VALUES, VALUES - 0.2 + 3 * (-1) ** np.arange(40)], axis=1)
    rows = [Scored(Sample(str(n), None), each[:, None], [0] * 3, False, None) for n, each in enumerate(methods)]
    steady, best, fickle = (each.estimates[measure] for each in summarise(rows, [MEASURES[measure]]))
    assert (steady.standing, best.standing, fickle.standing) == ("", "best", "level")
    assert steady.from_best == pytest.approx((-0.1 * sign,) * 2)
