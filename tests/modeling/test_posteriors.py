import importlib.util
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import logsumexp

import modeling
from modeling import Parameter, Runner, gemm
from modeling.comparison.findings import findings
from modeling.core import catalogue
from modeling.inference.sampling import importance
from modeling.inference.sampling.mixture import Mixture
from modeling.inference.sampling.proposal import Proposal
from modeling.inference.sampling.space import Space
from modeling.memory.data import ChoiceData
from modeling.observers.data import ChangeData
from participants import InputError, load_trials
from tests.conftest import need
from tests.helpers import run
from tests.modeling.test_comparison import add_controls

ONE_CORE = Runner(1)


@pytest.fixture(autouse=True)
def no_models_from_other_tests(monkeypatch):
    monkeypatch.setattr(catalogue, "_defined", {})


@pytest.fixture(scope="module")
def trials():
    return modeling.simulate_study("FFO", n_participants=3, n_trials=400, conditions=["ellipse"], seed=4)[0]


def midpoints(n, size):
    return np.stack(np.meshgrid(*[(np.arange(n) + 0.5) / n] * size), axis=-1).reshape(-1, size)


def test_a_users_model_matches_quadrature_under_each_width_of_prior(trials):
    @modeling.model(Parameter("detect", 0, 1), Parameter("guess", 0, 1))
    def threshold(params, trials):
        return params["guess"] + (trials["target"] > 0) * (1 - params["guess"]) * params["detect"]

    own, (detect, guess) = trials[:400], midpoints(400, 2).T
    counts = own.groupby(own["target"] > 0)["response"].agg(["sum", "size"]).to_numpy()
    rates = guess, guess + (1 - guess) * detect
    logs = sum(yes * np.log(p) + (n - yes) * np.log1p(-p) for (yes, n), p in zip(counts, rates, strict=True))
    posterior = modeling.sample(own, threshold, priors={"guess": stats.beta(2, 9)}, runner=ONE_CORE)
    (row,) = posterior.evidence.to_dict("records")
    for column, width in (("log_evidence_narrow", 0.5), ("log_evidence_wide", 2), ("log_evidence", 1)):
        prior = stats.beta(2, 9).logpdf(guess) / width**2
        assert row[column] == pytest.approx(logsumexp(logs + prior) - logsumexp(prior), abs=0.06)
    mean = np.exp(logs + prior - logsumexp(logs + prior)) @ detect
    assert posterior.draws["detect"].mean() == pytest.approx(mean, abs=0.005)
    assert row["trusted"] and row["n_effective"] >= 1000 and 0 < row["log_evidence_se"] < 0.06


def test_the_last_attempt_does_not_give_up_on_a_poor_proposal(trials, monkeypatch):
    class Unlearning(importance.Sampler):
        def _learn(self, sample, source, power=1):
            return source

    monkeypatch.setattr(importance, "_MOST_ATTEMPTS", 1)
    model, data = modeling.Model.named("FSM"), ChangeData.split(trials)[0]
    space = Space(model, data.design, modeling.FitSettings(), {})
    far_too_wide = Mixture(np.ones(1), np.zeros((1, size := len(space.free))), 9 * np.eye(size)[None])
    sampler = Unlearning(space, model.likelihood(data).approximations()[:1], np.random.default_rng(0))
    found = sampler.run(Proposal(far_too_wide), 500, is_near=True)
    assert not found.trusted
    assert len(found.rough.nll) >= 500 / importance._POOR_YIELD


def test_the_gemm_matches_quadrature():
    choices = gemm.trials_of_log(gemm.simulate(n_epochs=6, seed=1))
    model, (data,) = modeling.Model.named("gemm"), ChoiceData.split(choices)
    names = list(model.parameters(data.design))
    posterior = modeling.sample(choices, model, priors=dict.fromkeys(names, "expon(0, 0.5)"), runner=ONE_CORE)
    points = -0.5 * np.log1p(-(midpoints(45, len(names)) ** 2))  # squared, to be dense where the likelihood is narrow
    weights = np.log(2 * midpoints(45, len(names)) / 45).sum(axis=1)
    exact = logsumexp(weights - model.likelihood(data).nll(points))
    assert posterior.evidence["log_evidence"].item() == pytest.approx(exact, abs=0.08)


@pytest.mark.parametrize("condition", ["ellipse", "line"])
def test_no_models_default_prior_favours_one_answer(condition):
    rng, design = np.random.default_rng(5), modeling.Design(condition)
    data, rates = ChangeData.drawn(design, 100, rng), {}
    for model in map(modeling.Model.named, modeling.MODEL_NAMES):
        space = Space(model, design, modeling.FitSettings(), {})
        people = [dict(zip(space.names, point, strict=True)) for point in space.from_prior(150, rng)]
        rates[model.name] = np.median([model.predict(values, data, quick=True).mean() for values in people])
    assert rates == pytest.approx(dict.fromkeys(rates, 0.5), abs=0.15)


def test_the_seed_alone_decides_the_draws(trials):
    one, two, other = (
        modeling.sample(trials[:800], "FSM", seed=seed, n_effective=200, runner=Runner(cores))
        for seed, cores in ((0, 1), (0, 2), (1, 1))
    )
    pd.testing.assert_frame_equal(one.draws, two.draws)
    assert 0 < (one.evidence["log_evidence"] - other.evidence["log_evidence"]).abs().max() < 0.4


def test_finished_people_are_not_sampled_again_unless_a_prior_changes(trials, tmp_path):
    runner, found = Runner(1, checkpoints=tmp_path), []
    for some, prior, n_jobs in ((400, "beta(1, 9)", 1), (800, "beta(1, 9)", 2), (400, "beta(9, 9)", 3)):
        found.append(modeling.sample(trials[:some], "FSM", priors={"lapse": prior}, n_effective=100, runner=runner))
        assert len(list(tmp_path.iterdir())) == n_jobs
    pd.testing.assert_frame_equal(found[0].summary(), found[1].summary()[: len(found[0].summary())])


@pytest.mark.parametrize(
    ("priors", "message"),
    [
        ({"tau": "expon(0, 5)"}, "tau can have no prior"),
        ({"lapse": "open('x')"}, "not a distribution of scipy.stats"),
        ({"lapse": "norm(50, 1)"}, "next to no mass"),
        ({"lapse": "beta(-1, 2)"}, "valid frozen"),
    ],
)
def test_a_bad_prior_is_refused_by_name(trials, priors, message):
    with pytest.raises(InputError, match=message):
        modeling.sample(trials, "FSM", priors=priors)


def made_up(usual, narrow, wide, rival="FSO"):
    """Ten people for whom AICc prefers the rival, and FFO leads in log evidence by these amounts."""
    rows = [
        {"participant": f"p{n}", "condition": "ellipse", "model": model, "n_trials": 2000, "n_params": n_params}
        | {"nll": 1000 - 5 * is_ffo, "trusted": 1}
        | {
            f"log_evidence{end}": lead * is_ffo - 1020
            for end, lead in (("", usual), ("_narrow", narrow), ("_wide", wide))
        }
        for n in range(10)
        for model, n_params, is_ffo in (("FFO", 12, 1), (rival, 5, 0))
    ]
    return add_controls(fits := pd.DataFrame(rows)).assign(nll_controlled=1000 - 20 * (fits["model"] == "FFO"))


def said(fits):
    (text,) = findings(fits, modeling.compare(fits))
    return text


def test_the_finding_rests_on_the_evidence_and_says_when_priors_or_the_sampler_matter():
    steady = said(fits := made_up(8, 7, 6))
    assert "FFO is the most common model, with probability 0.99 by evidence." in steady
    assert "Using uncertainty fits better" in steady and "is the same with priors" in steady and "fail" not in steady
    assert "is used stays open" in said(made_up(8, 7, 6, rival="FSM"))  # its rule differs too
    shaky = said(made_up(8, 7, -6))
    assert "is the same with" not in shaky and "if twice as wide, FSO leads" in shaky
    assert "Using uncertainty fits better" not in said(made_up(0, 0, 0))
    assert "fail for 1 of 20" in said(fits.assign(trusted=fits.index > 0))
    partial = said(fits.assign(log_evidence=fits["log_evidence"].where(fits["model"] == "FFO")))
    assert "there is none for FSO" in partial and "by evidence" not in partial


@pytest.fixture(scope="module")
def sampled(trials, tmp_path_factory):
    trials.to_csv((folder := tmp_path_factory.mktemp("sampled")) / "trials.csv", index=False)
    modeling.fit_to_folder(load_trials(folder / "trials.csv"), folder / "r", models=["FFO", "FSM"], runner=ONE_CORE)
    run("modeling", "sample", "r", "--draws", "200", "--prior", "lapse=beta(1, 19)", "--cores", "1", cwd=folder)
    return folder


def test_a_folder_keeps_what_sample_gives(sampled, trials):
    stored = modeling.load_posterior(sampled / "r")
    direct = modeling.sample(trials, ["FFO", "FSM"], priors={"lapse": "beta(1, 19)"}, n_effective=200, runner=ONE_CORE)
    assert stored.evidence["log_evidence"].tolist() == pytest.approx(direct.evidence["log_evidence"].tolist(), abs=0.3)
    assert stored.summary()[["model", "parameter"]].equals(direct.summary()[["model", "parameter"]])
    assert set(stored.priors.query("parameter == 'lapse'")["prior"]) == {"beta(1, 19)"}
    assert set(modeling.compare(modeling.read_fits(sampled / "r"))["criterion"]) == {"aicc", "bic", "evidence"}


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_draws_export_to_arviz(sampled):
    need(importlib.util.find_spec("arviz"), "the extra 'arviz'")
    posterior = modeling.load_posterior(sampled / "r")
    key = posterior.evidence["participant"][0], "ellipse", "FSM"
    assert posterior.to_arviz(*key).posterior["lapse"][0].to_numpy().tolist() == posterior.of(*key)["lapse"].tolist()


def test_the_report_shows_posteriors(sampled, tmp_path):
    page = modeling.write_report(sampled / "r", tmp_path, intervals="none", runner=ONE_CORE).read_text("utf-8")
    assert all(text in page for text in ("half", "beta(1, 19)", "how parameters trade off", "adaptive importance"))
    table = pd.read_csv(tmp_path / "tables" / "credible_intervals.csv")
    assert len(table) == 30 and (table["low"] < table["estimate"]).all() and (table["estimate"] < table["high"]).all()


def test_new_fits_put_the_old_evidence_aside(sampled, tmp_path):
    folder = shutil.copytree(sampled / "r", tmp_path / "r")
    modeling.fit_to_folder(load_trials(sampled / "trials.csv"), folder, models="FSM", runner=ONE_CORE)
    assert "log_evidence" not in modeling.read_fits(folder)
    (earlier,) = folder.glob("earlier-results/*/draws.npz")
    pd.testing.assert_frame_equal(*(modeling.load_posterior(own).draws for own in (earlier.parent, sampled / "r")))


def test_recovery_can_choose_by_evidence():
    design = modeling.Design("ellipse")
    found = modeling.recover([design], models=["FFO", "FSM"], n_participants=2, evidence=True, runner=ONE_CORE)
    counts = found.confusion.query("level == 'model' and criterion == 'evidence'").groupby("chosen")["count"].sum()
    best = found.fits.loc[found.fits.groupby("participant")["log_evidence"].idxmax(), "model"]
    assert counts[counts > 0].to_dict() == best.value_counts().to_dict()
