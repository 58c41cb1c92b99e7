"""Every sentence that the product can write as a finding, in a case where it must appear and one where it must not.

docs/findings.md lists the same sentences.
"""

import re
from functools import cache
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import modeling
from modeling import gemm
from modeling.comparison.findings import findings
from modeling.comparison.ranking import ranking
from modeling.core.fits_table import with_criteria
from modeling.gemm import behaviour_section, groups, models_section
from modeling.inference.population.wording import findings_of
from modeling.report import plan_page, recovery_page, results_text, signatures_page
from modeling.report.behaviour_section import describe_flags
from modeling.report.document import Document
from stimuli.change.settings import Settings
from tests import independent_observers as independent
from tests.conftest import ROOT
from tests.modeling.test_comparison import add_controls, fits_of
from tests.modeling.test_posteriors import made_up

# Each sentence's pattern, a case that must give it, and a case that must not.
SENTENCES = {
    "winner": (r"VVO.{0,20} is the most common model, with", "vvo_leads", "equal_fits"),
    "probable_winner": (r"is probably the most common model", "small_group", "mixed_group"),
    "nickname": (r"\(Use Uncertainty\)", "vvo_leads", "lead_fails_control"),
    "low_probability": (r"leads, but is the most common model with probability only", "mixed_group", "vvo_leads"),
    "criteria_disagree": (r"the criteria lean different ways", "criteria_disagree", "vvo_leads"),
    "probability_differs": (r"its probability differs by criterion", "probability_differs", "vvo_leads"),
    "equal_fits": (r"fit about equally well", "equal_fits", "vvo_leads"),
    "no_changes": (r"nothing ever changed", "no_changes", "vvo_leads"),
    "guessing": (r"better than guessing", "guessing", "vvo_leads"),
    "one_model": (r"there is one distinct model, VSO", "identical_models", "equal_fits"),
    "single_winner": (r"fits this one participant best", "one_participant", "one_participant_tied"),
    "single_undecided": (r"do not decide for this one participant", "one_participant_tied", "one_participant"),
    "misfit": (r"Even the leading model", "misfit", "vvo_leads"),
    "uncertainty_used": (r"Using uncertainty fits better", "vvo_leads", "lead_fails_control"),
    "uncertainty_ignored": (r"Ignoring uncertainty fits better", "vso_leads", "vso_leads_uncontrolled"),
    "uncertainty_open": (r"Whether uncertainty is used stays open", "equal_fits", "vvo_leads"),
    "control_fails": (r"A verdict needs a clear lead in both", "lead_fails_control", "vvo_leads"),
    "not_controlled": (r"not controlled, so whether uncertainty", "vso_leads_uncontrolled", "lead_fails_control"),
    "settling_command": (r"To settle it.*--models default", "vso_leads_uncontrolled", "lead_fails_control"),
    "item_limit": (r"Item limit is the most common family", "limit_leads", "limit_fails_control"),
    "limit_control_fails": (
        r"not a clear lead, so whether there is an item limit",
        "limit_fails_control",
        "limit_leads",
    ),
    "limit_not_controlled": (r"not controlled, so whether there is an item limit", "limit_uncontrolled", "limit_leads"),
    "no_limit_shown": (r"these trials do not show a limit", "no_limit_leads", "limit_leads"),
    "priors_agree": (r"is the same with priors", "steady_evidence", "shaky_evidence"),
    "priors_matter": (r"depends on the priors", "shaky_evidence", "steady_evidence"),
    "sampler_fails": (r"sampler's diagnostics fail", "shaky_evidence", "steady_evidence"),
    "evidence_unused": (r"The evidence is not used", "partial_evidence", "steady_evidence"),
    "best_for": (r"led by at least 6 in AICc", "clear_ranks", "tied_ranks"),
    "tied_for": (r"two or more models tied", "tied_ranks", "clear_ranks"),
    "summed_difference": (r"The summed AICc of VSO minus", "clear_ranks", "single_ranks"),
    "fit_rejected": (r"goodness of fit rejected", "poor_details", "good_details"),
    "fit_not_rejected": (r"goodness of fit did not reject", "good_details", "poor_details"),
    "median_estimates": (r"the median estimates were", "good_details", "single_ranks"),
    "open_intervals": (r"the data set no upper limit", "poor_details", "good_details"),
    "accuracy_error": (r"Mean accuracy was .*SEM", "good_details", "single_ranks"),
    "flagged": (r"Flagged for data quality", "poor_details", "good_details"),
    "nobody_flagged": (r"Nobody is flagged", "good_details", "poor_details"),
    "formulas_gain": (r"lowers the summed AICc", "true_effect", "no_effect"),
    "effect": (r"The data show that d_prime is lower where delay_s is higher", "true_effect", "no_effect"),
    "no_effect_shown": (r"The data do not show whether d_prime depends on delay_s", "no_effect", "true_effect"),
    "parameter_unknown": (r"cannot say through which parameter", "other_parameter", "true_effect"),
    "other_parameter_shown": (r"Once the other parameters may vary too", "two_parameters", "other_parameter"),
    "interaction": (r"The data show that the effect of cue on d_prime depends on load", "interaction", "additive"),
    "simple_effect": (r"for valid than for neutral when load is", "interaction", "additive"),
    "curvature": (r"The data show that d_prime follows a curve", "curve", "straight_line"),
    "few_participants": (r"A test of its direction needs 6", "few_participants", "true_effect"),
    "few_with_cells": (r"Too few participants have the trials", "rare_cell", "interaction"),
    "inestimable": (r"cannot be estimated", "empty_cell", "rare_cell"),
    "constant_term": (r"The effects of site are not estimated", "constant_term", "additive"),
    "power_law": (r"alpha already makes d_prime a power of set_size", "set_size_term", "set_size_term_without_alpha"),
    "fixed_parameter": (r"This assumes no effect on alpha", "set_size_term_without_alpha", "true_effect"),
    "earlier_version": (r"An earlier version estimated", "earlier_version", "true_effect"),
    "typical_participant": (r"The typical participant has", "population", "failed_population"),
    "population_fails": (r"do not report it", "failed_population", "population"),
    "population_control_fails": (r"every parameter varies fails its diagnostics", "failed_control", "population"),
    "recovery_rate": (r"the true model is chosen in", "good_recovery", "one_model_recovery"),
    "recovery_one_model": (r"only its parameters are recovered", "one_model_recovery", "good_recovery"),
    "recovery_weak": (r"less than half the time", "poor_recovery", "good_recovery"),
    "enough_power": (r"the cheapest design with 80% power", "strong_plan", "weak_plan"),
    "too_little_power": (r"no design here reaches.*No study reaches", "weak_plan", "strong_plan"),
    "best_study": (r"the most power for each hour", "strong_plan", "weak_plan"),
    "close_study": (r"may be as good", "close_plans", "strong_plan"),
    "timings_differ": (r"delays or display times differ", "close_plans", "strong_plan"),
    "pooled_signatures": (r"pooled over session, with which accuracy differs", "uneven_sessions", "even_sessions"),
    "split_signatures": (r"Accuracy at each confidence, with session", "split_sessions", "even_sessions"),
    "gemm_rejected": (r"The GeMM is an imperfect fit", "rejected_rat", "fitted_rat"),
    "gemm_not_rejected": (r"The GeMM is not rejected", "fitted_rat", "untested_rat"),
    "gemm_untested": (r"Its fit is untested", "untested_rat", "fitted_rat"),
    "gemm_group_misses": (r"The GeMM misses the data \(p < 0.05\) of 1", "rejected_rat", "untested_rat"),
    "longer_bets": (r"Bets are longer on correct choices than on errors in 1 of", "informed_bets", "shuffled_bets"),
    "longer_mean_bet": (r"longer on correct choices than on errors for 1 of", "fitted_rat", "rejected_rat"),
}
CLEAR, NONE = np.full(12, 20.0), np.zeros(12)


def describe_fits(fits, rejected_fraction=0.0):
    comparison = modeling.compare(fits)
    goodness = fits[fits["model"] == fits["model"].iloc[0]].assign(p=0.5 - 0.499 * rejected_fraction)
    return findings(fits, comparison, goodness)[0]


def describe_lead(lead, controlled_lead=None, **columns):
    """The finding where VVO leads VSO in nll by `lead`."""
    fits = fits_of({"VVO": 50 + 0 * lead, "VSO": 50 + lead}).assign(**columns)
    if controlled_lead is not None:
        fits = add_controls(fits, {"VVO": 30 + 0 * lead, "VSO": 30 + controlled_lead})
    return describe_fits(fits)


def describe_limit(lead, controlled_lead=None):
    fits = fits_of({"slots": 50 + NONE, "sdt": 50 + lead})
    if controlled_lead is not None:
        is_sdt = fits["model"] == "sdt"
        columns = {"controls": "lapse_bias", "nll_no_limit": 50 + controlled_lead, "n_params_no_limit": 6}
        fits = fits.join(pd.DataFrame(columns, fits.index[is_sdt]))
    return describe_fits(fits)


def describe_ranks(lead):
    fits = with_criteria(fits_of({"VVO": 0 * lead, "VSO": lead}))
    sentences = results_text._ranks(ranking(fits, modeling.compare(fits)), len(lead))
    return " ".join([*sentences, *describe_estimates(len(lead), 0)])


def describe_estimates(participant_count, open_count):
    row = {"model": "VVO", "parameter": "tau", "n": participant_count, "median": 1.0, "open_low": 0}
    accuracy = pd.DataFrame([{"condition": "all", "n": participant_count, "accuracy": 0.7, "sem": 0.01}])
    return [results_text._accuracy(accuracy), *results_text._medians(pd.DataFrame([row | {"open_high": open_count}]))]


def describe_details(p, open_count, flags):
    goodness = pd.DataFrame({"model": "VVO", "p": [0.5, p]})
    quality = pd.DataFrame([{"participant": "p0", "condition": "all", "flags": flags}])
    return " ".join([*results_text._misfit(goodness), *describe_estimates(2, open_count), describe_flags(quality)])


@cache
def fit_delays(cause, formula, model="sdt"):
    set_sizes = (4,) if model == "sdt" else (2, 4, 8)
    trials = independent.simulate_delay_study(cause, (), 8, 3000, 0, set_sizes=set_sizes)
    return modeling.fit(trials, model, vary=formula, runner=modeling.Runner(1))


def describe_effects(fits):
    return modeling.effects(fits).findings[0]


def describe_two_parameters():
    """Extra "change" responses at the long delay lower attention and raise guess. Capacity stays the same."""
    trials = independent.simulate_delay_study("attention", (), 8, 3000, 0)
    trials.loc[(trials["delay_s"] == 4) & (trials.index % 5 == 0), "response"] = 1
    return describe_effects(modeling.fit(trials, "slots", vary="capacity + guess ~ delay_s", runner=modeling.Runner(1)))


def describe_set_sizes(fixed):
    trials = independent.simulate_unlimited_study((), 7, 900, 0)
    return describe_effects(
        modeling.fit(trials, "sdt", vary="d_prime ~ set_size", fixed=fixed, runner=modeling.Runner(1))
    )


def describe_cells(log_d_prime, formula="d_prime ~ load*cue", where="load == load"):
    levels = {
        "participant": range(9),
        "load": [1, 2, 3] if "poly" in formula else ["high", "low"],
        "cue": ["neutral", "valid"],
    }
    cells = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False).query(where)
    cells = cells.assign(
        participant=cells["participant"].map("p{}".format), d_prime=np.exp(0.7 + cells.eval(log_d_prime))
    )
    trials = independent.simulate_counts(cells.assign(site="a"), 600, np.random.default_rng(0))
    return describe_effects(modeling.fit(trials, "sdt", vary=formula, runner=modeling.Runner(1)))


INTERACTION = "-0.7 * (load == 'high') * (cue == 'valid')"


def describe_population(**checks):
    summary = pd.DataFrame([{"condition": "all", "parameter": "d_prime", "term": "mean", "kind": "mean", "value": 2.0}])
    diagnostics = pd.DataFrame([{"condition": "all", "n_participants": 9, "trusted": True, **checks}])
    return " ".join(findings_of("sdt", summary, diagnostics, {}))


def describe_recovery(rate, models=("A", "B")):
    pairs = pd.MultiIndex.from_product([models, models], names=["true", "chosen"]).to_frame(index=False)
    rates = np.where(pairs["true"] == pairs["chosen"], rate, 1 - rate)
    confusion = pairs.assign(condition="all", level="model", criterion="aicc", p_chosen_given_true=rates)
    parameters = pd.DataFrame(columns=["condition", "model"])
    recovery = SimpleNamespace(confusion=confusion, parameters=parameters)
    return " ".join(recovery_page._document(recovery, {"source": ""}).findings)


def describe_plans(powers, delays=(1000, 1000)):
    power = pd.DataFrame({"study": ["a", "b"], "power": powers})
    power = power.assign(condition="all", criterion="aicc", target="VVO", participants=8, trials=500, se=0.02, hours=9)
    document = Document("")
    studies = [Settings.model_validate({"timing": {"delay_ms": delay}}) for delay in delays]
    best = plan_page._ranking(document, power, studies).iloc[0]
    return " ".join([plan_page._verdict(best), *document.findings])


def describe_signatures(accuracies, by=()):
    rng, session = np.random.default_rng(0), np.repeat([0, 1], 400)
    columns = {"discriminability": rng.random(800), "confidence": rng.integers(1, 4, 800), "session": session}
    trials = pd.DataFrame(columns).assign(correct=1.0 * (rng.random(800) < np.take(accuracies, session)), simulated=0)
    return " ".join(signatures_page._document(trials, list(by), ROOT, "x", "y").findings)


def describe_rat(p, df, bet_difference):
    document = Document("")
    models_section._add_tests_of_fit(document, SimpleNamespace(gemm={"r": {"p": p, "df": df, "pearson": 9.0}}))
    individuals = pd.DataFrame([{"p": p, "error_rate": 0.2, "bet_correct": 3 + bet_difference, "bet_error": 3}])
    return " ".join([*document.findings, groups._finding("rats", individuals)])


def describe_bets(is_shuffled):
    trials = gemm.trials_of_log(gemm.simulate(n_epochs=10))
    if is_shuffled:
        trials["bet"] = np.random.default_rng(0).permutation(trials["bet"])
    document = Document("")
    behaviour_section.add_behaviour(document, SimpleNamespace(trials=trials, subjects={}, has_bets=True))
    return " ".join(document.findings)


CASES = {
    "vvo_leads": lambda: describe_lead(CLEAR, CLEAR),
    "lead_fails_control": lambda: describe_lead(CLEAR, NONE),
    "vso_leads": lambda: describe_lead(-CLEAR, -CLEAR),
    "vso_leads_uncontrolled": lambda: describe_lead(-CLEAR),
    "equal_fits": lambda: describe_lead(NONE, NONE),
    "small_group": lambda: describe_lead(CLEAR[:5]),
    "mixed_group": lambda: describe_lead(np.resize([20.0, -20.0], 11)),
    "criteria_disagree": lambda: describe_lead(CLEAR / 4, n_params=np.repeat([8, 5], 12)),
    "probability_differs": lambda: describe_lead(np.repeat([20.0, 5.0], [7, 5]), n_params=np.repeat([8, 5], 12)),
    "no_changes": lambda: describe_lead(CLEAR, n_changes=0),
    "guessing": lambda: describe_lead(CLEAR, nll_guessing=50.0),
    "identical_models": lambda: describe_fits(fits_of({"VSO": NONE, "VLO": NONE})),
    "one_participant": lambda: describe_lead(CLEAR[:1]),
    "one_participant_tied": lambda: describe_lead(np.array([2.0])),
    "misfit": lambda: describe_fits(fits_of({"VVO": NONE, "VSO": CLEAR}), rejected_fraction=1),
    "limit_leads": lambda: describe_limit(CLEAR, 20),
    "limit_fails_control": lambda: describe_limit(CLEAR, 0),
    "limit_uncontrolled": lambda: describe_limit(CLEAR),
    "no_limit_leads": lambda: describe_limit(-CLEAR, -20),
    "steady_evidence": lambda: describe_fits(made_up(8, 7, 6)),
    "shaky_evidence": lambda: describe_fits(made_up(8, 7, -6).assign(trusted=0)),
    "partial_evidence": lambda: describe_fits(made_up(8, 7, 6).assign(log_evidence=[0, np.nan] * 10)),
    "clear_ranks": lambda: describe_ranks(CLEAR),
    "tied_ranks": lambda: describe_ranks(CLEAR / 10),
    "single_ranks": lambda: describe_ranks(CLEAR[:1]),
    "good_details": lambda: describe_details(0.5, 0, ""),
    "poor_details": lambda: describe_details(0.001, 2, "near chance"),
    "true_effect": lambda: describe_effects(fit_delays("d_prime", "d_prime ~ delay_s")),
    "no_effect": lambda: describe_effects(fit_delays("nothing", "d_prime ~ delay_s")),
    "other_parameter": lambda: describe_effects(fit_delays("attention", "capacity ~ delay_s", "slots")),
    "two_parameters": describe_two_parameters,
    "few_participants": lambda: describe_effects(fit_delays("d_prime", "d_prime ~ delay_s").head(5)),
    "earlier_version": lambda: describe_effects(
        fit_delays("d_prime", "d_prime ~ delay_s").drop(columns="effect_record")
    ),
    "constant_term": lambda: describe_cells(INTERACTION, "d_prime ~ load + site"),
    "set_size_term": lambda: describe_set_sizes({}),
    "set_size_term_without_alpha": lambda: describe_set_sizes({"alpha": 0}),
    "interaction": lambda: describe_cells(INTERACTION),
    "additive": lambda: describe_cells("-0.3 * (load == 'high') - 0.3 * (cue == 'valid')"),
    "rare_cell": lambda: describe_cells(INTERACTION, where="participant < 2 or load == 'high' or cue == 'valid'"),
    "empty_cell": lambda: describe_cells(INTERACTION, where="load == 'high' or cue == 'valid'"),
    "curve": lambda: describe_cells("-0.6 * (load - 2) ** 2", "d_prime ~ poly(load, 2)"),
    "straight_line": lambda: describe_cells("-0.3 * load", "d_prime ~ poly(load, 2)"),
    "population": describe_population,
    "failed_population": lambda: describe_population(trusted=False),
    "failed_control": lambda: describe_population(control_trusted=False),
    "good_recovery": lambda: describe_recovery(0.9),
    "poor_recovery": lambda: describe_recovery(0.4),
    "one_model_recovery": lambda: describe_recovery(1.0, ["A"]),
    "strong_plan": lambda: describe_plans([0.95, 0.5]),
    "weak_plan": lambda: describe_plans([0.7, 0.5]),
    "close_plans": lambda: describe_plans([0.9, 0.89], (500, 1000)),
    "even_sessions": lambda: describe_signatures([0.75, 0.75]),
    "uneven_sessions": lambda: describe_signatures([0.6, 0.9]),
    "split_sessions": lambda: describe_signatures([0.6, 0.9], ["session"]),
    "fitted_rat": lambda: describe_rat(0.5, 9, 1),
    "rejected_rat": lambda: describe_rat(0.001, 9, -1),
    "untested_rat": lambda: describe_rat(np.nan, 0, 1),
    "informed_bets": lambda: describe_bets(is_shuffled=False),
    "shuffled_bets": lambda: describe_bets(is_shuffled=True),
}


@cache
def describe_case(name):
    return CASES[name]()


@pytest.mark.parametrize("sentence", SENTENCES)
def test_sentence(sentence):
    pattern, present_case, absent_case = SENTENCES[sentence]
    assert re.search(pattern, describe_case(present_case)), describe_case(present_case)
    assert not re.search(pattern, describe_case(absent_case)), describe_case(absent_case)


def test_manual_lists_every_sentence():
    listed = re.findall(r"\| `(\w+)` \|$", (ROOT / "docs" / "findings.md").read_text("utf-8"), re.MULTILINE)
    assert listed == list(SENTENCES)
