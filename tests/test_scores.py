import numpy as np

from hesn_cli.analysis.origins import spread_origins
from hesn_cli.analysis.scores import score
from hesn_cli.data.recordings import Recordings


def test_scores_match_their_definitions():
    random = np.random.default_rng(0)
    truth, sigma = random.normal(size=(7, 60, 3)), np.array([1.0, 5.0, 0.2])
    predicted = truth + random.normal(size=truth.shape) * sigma * np.linspace(0, 0.6, 60)[:, None]
    scores = score(predicted, truth, sigma, 0.4, [10, 25, 999])
    assert scores.horizons == [10, 25, 60]
    for k, errors in enumerate(predicted - truth):
        assert scores.valid_steps[k] == next(t for t, e in enumerate(errors) if np.mean((e / sigma) ** 2) ** 0.5 > 0.4)
        for v in range(3):
            assert scores.effective_steps[k, v] == next(t for t, e in enumerate(errors) if abs(e[v]) > 0.4 * sigma[v])
        np.testing.assert_allclose(scores.rmse[k] ** 2, [(errors[:h] ** 2).mean(axis=0) for h in (10, 25, 60)])


def test_divergence_ends_the_valid_time_and_a_short_truth_ends_the_scoring():
    predicted, truth = np.zeros((2, 10, 1)), np.full((2, 10, 1), 0.4)
    predicted[1, 3:] = truth[:, 8:] = np.nan
    scores = score(predicted, truth, np.ones(1), 0.4, [3])
    assert scores.steps == 8 and scores.valid_steps.tolist() == [8, 3] and scores.diverged_at.tolist() == [0, 4]
    assert np.isfinite(scores.rmse[1, 0, 0] ** 2) and np.isinf(scores.rmse[1, 1, 0])


def test_windows_begin_at_the_first_held_out_row_and_never_repeat():
    u = np.arange(1000.0)[:, None]
    origins, data = spread_origins([(800, 1000)], 5, 100), Recordings.of(u)
    assert origins.tolist() == [800, 825, 850, 875, 900]
    assert data.histories(origins, 150, 100).inputs[1, [0, -1], 0].tolist() == [675, 824]
    assert data.futures(origins, 100)[1, 0, 0] == 825
    assert spread_origins([(800, 1000)], 5, 199).tolist() == [800, 801]


def test_a_gap_in_the_truth_is_no_valid_time():
    predicted, truth = np.zeros((2, 10, 1)), np.ones((2, 10, 1))
    truth[0, :6], truth[1, 1:8] = np.nan, np.nan
    truth[1, 0] = 0
    scores = score(predicted, truth, np.ones(1), 0.4, [3])
    assert scores.valid_steps.tolist() == scores.effective_steps.ravel().tolist() == [0, 1]
    assert np.isnan(scores.rmse[0, 0, 0] ** 2) and scores.rmse[0, 1, 0] == 1
