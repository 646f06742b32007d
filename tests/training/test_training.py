import numpy as np
import torch

from detectors.features.comparisons import COMPARISONS
from detectors.loop import TRACE
from detectors.scoring.weights import GROUP_WEIGHTS_FILE, WEIGHTS, shipped_weights
from training.examples import collect, run_case
from training.faults import generate
from training.figures import Labels, Scored, alert_figures, count_alerts
from training.fit import fit
from training.forecasts import fit as forecast_fit
from training.forecasts.examples import generated_examples, run
from training.groups import fleets
from training.groups.examples import Recorder, fleet_bags, plain_group_weights
from training.groups.rounds import GROUPS, group_scorer
from training.network import plain_weights, series_scorer
from training.timeline import A_MONDAY
from training.world import World


def mistakes(cases, weights):
    flags = [run_case(case, weights).score[0] > 1 for case in cases]
    return sum(
        count_alerts(case.times[flagged & case.quiet]) + sum(not flagged[one.steps].any() for one in case.incidents)
        for case, flagged in zip(cases, flags, strict=True)
    )


def test_the_shipped_weights_fit_the_scorer_and_are_monotone():
    weights = shipped_weights()
    assert weights.dtype == WEIGHTS
    for part in (weights["band"], weights["first"][..., :COMPARISONS], weights["second"], weights["last"]):
        assert (part >= 0).all()


def test_what_is_fitted_is_what_is_served():
    scorer, weights, compared = series_scorer(), shipped_weights(), 0
    for name, parameter in scorer.by_name().items():
        parameter.data = torch.tensor(weights[name][0])
    for case in (generate(2, number) for number in range(20)):
        trace = np.zeros((1, len(case.values)), TRACE)
        scores = run_case(case, weights, trace=trace)
        steps = torch.from_numpy(trace.view(np.float32).reshape(len(case.values), 1, -1))
        with torch.no_grad():
            fitted = 2 ** scorer.networks.heads(steps).amax(-1).numpy()
        inside = (scores.lower[0] < case.values) & (case.values < scores.upper[0])
        by_network = inside & (scores.score[0] > 1) & (scores.reason["measure"][0] != 4)
        assert (scores.score[0, by_network] <= fitted[by_network] * 1.001).all()  # rules only ever lower it
        compared += np.isclose(scores.score[0, by_network], fitted[by_network], 1e-3).sum()
    assert compared > 50


def test_fitting_is_seeded_and_beats_the_plain_band_on_new_cases():
    bags = collect([generate(3, number) for number in range(250)], plain_weights(), 0)
    assert fit(bags, 20, seed=1).tobytes() == fit(bags, 20, seed=1).tobytes() != fit(bags, 20, seed=2).tobytes()
    bags += collect([generate(3, number) for number in range(250, 750)], fit(bags, 300, seed=1), 0)
    unseen = [generate(4, number) for number in range(80)]
    assert mistakes(unseen, fit(bags, 1000, seed=1)) < 0.8 * mistakes(unseen, plain_weights())


def test_alert_figures():
    times = np.arange(0, 10 * 86400 + 1, 300)
    labels, scores = Labels(times, times[np.array([[1000, 1010], [2000, 2010]])]), np.zeros(len(times))
    scores[[100, 1005, 2015]] = scores[2500:2514] = 2  # too early to judge; caught; too late; two hours of a false one
    f1, false_a_week = alert_figures([Scored(labels, times, scores)])
    assert (f1, false_a_week) == (2 / (1 + 2 + 2), 2 / (8 / 7))


def test_what_is_fitted_for_groups_is_what_is_served():
    scorer, weights = group_scorer(), shipped_weights(GROUP_WEIGHTS_FILE)
    for name, parameter in scorer.by_name().items():
        parameter.data = torch.tensor(weights[name][0])
    assert (scorer.networks.first[..., : scorer.networks.comparisons] >= 0).all()
    values = np.random.default_rng(0).normal(50, 1, (8, 600))  # too short for a routine
    values[:3, 500:] += 15
    score, trace = Recorder(weights, {}).run(values)
    with torch.no_grad():
        fitted = 2 ** scorer.networks.heads(torch.from_numpy(trace["inputs"][:, None])).amax(-1).numpy()
    assert score.max() > 1
    np.testing.assert_allclose(score[120:], fitted[120:], rtol=1e-3)


def test_fitting_groups_beats_the_plain_weights_on_new_fleets():
    plain = plain_group_weights()
    weights = fit([fleet_bags(plain, 5, number) for number in range(40)], 400, 0, GROUPS)

    def wrong(weights):
        count = 0
        for fleet in (fleets.generate(6, number) for number in range(20)):
            recorder = Recorder(weights, fleet.options)
            score, _ = recorder.run(fleet.values[:, : -fleets.TRIAL])
            count += count_alerts(fleet.line.times[np.flatnonzero(score > 1)])
            for values, incidents in fleets.trials(fleet):
                score, _ = recorder.run(values, on_trial=True)
                count += sum(one.worth for one in incidents if not (score[one.steps] > 1).any())
        return count

    assert wrong(weights) < 0.8 * wrong(plain)


def test_fitted_forecasts_beat_unfitted_ones_on_new_series_and_are_served_as_fitted():
    examples = np.concatenate([generated_examples(1, number) for number in range(60)])
    weights = forecast_fit.fit(examples, seed=1, updates=600)
    assert forecast_fit.fit(examples, 1, 20).tobytes() == forecast_fit.fit(examples, 1, 20).tobytes()
    world = World(days=16)
    values, made = world.office()[0], np.arange(3000, 4500)

    def error(weights):
        (forecasts,), views = run(300, A_MONDAY + world.t, values, [4 * 3600], weights)
        views, parameters = views[0, made], [torch.tensor(weights[name][0]) for name in weights.dtype.names]
        offsets, _ = forecast_fit.blended(parameters, *forecast_fit.tensors(views))
        np.testing.assert_allclose(
            forecasts.value[0, made], views["base"] + views["scale"] * offsets.numpy(), rtol=1e-4
        )
        return abs(forecasts.value[0, made] - values[made + 48]).mean()

    assert error(weights) < error(np.zeros_like(weights))
