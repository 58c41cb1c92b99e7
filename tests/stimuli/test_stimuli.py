import numpy as np
import pytest
from scipy import stats

from stimuli import Settings, draw_trials, geometry, schedule
from stimuli.change.schedule import cells_of_block, planned_trial


def test_trials_follow_the_design():
    trials = draw_trials(20_000, np.random.default_rng(0))
    changed = trials.target > 0
    assert changed.mean() == pytest.approx(0.5, abs=0.015)
    assert np.bincount(trials.target)[1:] / changed.sum() == pytest.approx([0.25] * 4, abs=0.02)
    assert not trials.change_deg[~changed].any()
    assert stats.kstest(trials.change_deg[changed], stats.uniform(-90, 180).cdf).pvalue > 0.01
    assert np.bincount((trials.eccentricity == 0.9).sum(axis=1)) / 20_000 == pytest.approx(
        stats.binom.pmf(range(5), 4, 0.5), abs=0.015
    )
    assert np.abs(np.hypot(trials.x_deg, trials.y_deg) - 7).max() <= 0.3 * np.sqrt(2)
    assert np.array_equal(
        ~np.isclose(trials.second_orientation_deg, trials.orientation_deg), trials.target[:, None] == np.arange(1, 5)
    )


def test_set_sizes_vary():
    trials = draw_trials(500, np.random.default_rng(0), set_sizes=(1, 12))
    assert np.array_equal(np.isfinite(trials.x_deg).sum(axis=1), trials.set_size)
    assert (trials.target <= trials.set_size).all()


def test_ellipses_keep_their_area():
    assert geometry.ellipse_semi_axes(1.19, 0.9) == pytest.approx((0.932, 0.406), abs=1e-3)
    for eccentricity in (0.3, 0.9, 0.99):
        assert geometry.ellipse_mask(1875, eccentricity).sum() == pytest.approx(1875, rel=1e-3)


def test_practice_shortens_to_the_usual_time():
    frames = [
        schedule.n_frames(Settings().durations_ms("practice", place, 100, 1000)[1], 60) for place in range(1, 257, 32)
    ]
    assert frames == [20, 18, 16, 14, 12, 10, 8, 6]


@pytest.mark.parametrize(("hz", "fits"), [(59.94, True), (75, False), (100, True), (144, True), (240, True)])
def test_which_refresh_rates_fit(hz, fits):
    assert (not schedule.inexact_durations(Settings(), hz)) == fits


def test_a_trial_depends_on_seed_person_run_and_place():
    def shown(seed=0, who="a", run="r", place=1):
        settings, part = Settings(study={"seed": seed}), schedule.Part("main", "line")
        cell = cells_of_block(settings, part, who, 0, 0)[place]
        return planned_trial(settings, part, cell, 0.6, who, run, place).items.x_deg.tobytes()

    assert len({shown(), shown(), shown(seed=1), shown(who="b"), shown(run="s"), shown(place=2)}) == 5
