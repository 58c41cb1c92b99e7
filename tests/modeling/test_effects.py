"""Effects from fits with formulas and from populations."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import modeling
from modeling.core.effect_design import EffectDesign
from modeling.core.formulas import Formula
from modeling.inference.population.regression import Regression
from participants import InputError
from tests import independent_observers as independent

ONE_CORE = modeling.Runner(1)
RAW_TERM = r"\[|\]|\w:\w"
LEVELS = {"cue": ["a", "b", "c"], "group": ["control", "patient"]}


def fit_varied(trials, model, formula):
    table = modeling.effects(modeling.fit(trials, model, vary=formula, runner=ONE_CORE))
    assert not re.search(RAW_TERM, table.findings[0])
    return table.set_index("term"), table.findings[0]


def fit_population(trials, model, formula):
    population = modeling.population(trials, model, formula, runner=ONE_CORE)
    assert not re.search(RAW_TERM, population.findings[0])
    rows = population.summary[population.summary["parameter"] == formula.split()[0]]
    return rows.set_index("term"), population.findings[0]


BOTH_METHODS = pytest.mark.parametrize("estimate", [fit_varied, fit_population])


def test_group_effect_is_at_the_mean_age(read_case):
    table, finding = fit_population(read_case("group_by_age"), "sdt", "d_prime ~ group*age")
    assert np.exp(table.loc["group[patient vs control]", "estimate"]) == pytest.approx(0.69, abs=0.03)
    assert "d_prime is lower for patient than for control, averaged over age" in finding
    assert "lower where age is higher when group is patient: each increase of 1 unit in age" in finding


@pytest.mark.parametrize("estimate", [fit_varied, pytest.param(fit_population, marks=pytest.mark.long)])
def test_pure_interaction_has_no_main_effect(read_case, estimate):
    table, finding = estimate(read_case("pure_interaction"), "slots", "capacity ~ delay*cue")
    assert table.query("kind == 'main'")["verdict"].tolist() == ["not shown"] * 2
    assert "The data show that the effect of cue on capacity depends on delay" in finding
    assert "higher for valid than for neutral when delay is long" in finding
    assert "lower for valid than for neutral when delay is short" in finding


@BOTH_METHODS
def test_effect_is_not_credited_to_the_named_parameter(read_case, estimate):
    table, finding = estimate(read_case("attention_by_delay"), "slots", "capacity ~ delay")
    assert table.loc["delay", "verdict"] == "parameter unknown"
    assert "Performance changes with delay, but the trials cannot say through which parameter" in finding
    assert "The data show" not in finding


@pytest.mark.long
def test_priors_do_not_choose_between_parameters_that_trade_off():
    """Above its capacity, slots depends only on the product of capacity and attention."""
    trials = independent.simulate_delay_study("attention", (), 12, 900, 5006, set_sizes=(4, 6, 8))
    table, _ = fit_population(trials, "slots", "capacity ~ delay_s")
    assert table.loc["delay_s", "controlled_high"] < 0
    assert table.loc["delay_s", "verdict"] == "parameter unknown"


def test_effect_is_credited_to_the_right_parameter(read_case):
    _, finding = fit_varied(read_case("attention_by_delay"), "slots", "attention + capacity ~ delay")
    assert "attention is lower where delay is higher" in finding
    assert "do not show whether capacity depends on delay" in finding


def test_crossover_is_refused_within_participants_and_estimated_across_them(read_case):
    formula = "d_prime ~ treatment + session"
    with pytest.raises(InputError, match=r"treatment and session cannot be told apart.*wm-model population"):
        modeling.fit(read_case("crossover"), "sdt", vary=formula)
    table, _ = fit_population(read_case("crossover"), "sdt", formula)
    treatment, session = table.loc["treatment[stim vs placebo]"], table.loc["session"]
    assert treatment["low"] < 0 < treatment["high"]
    assert session["low"] < 0.405 < session["high"]
    assert (treatment["verdict"], session["verdict"]) == ("not shown", "shown")


@BOTH_METHODS
def test_empty_cell_gives_no_false_main_effect(read_case, estimate):
    table, finding = estimate(read_case("missing_cell"), "sdt", "d_prime ~ load*cue")
    assert table.loc["load[low vs high]:cue[valid vs neutral]", "estimate"] == pytest.approx(-0.598, abs=0.05)
    at_high_load = table.loc["cue[valid vs neutral] at load=high"]
    assert at_high_load["estimate"] == pytest.approx(0, abs=0.06)
    assert at_high_load["verdict"] != "shown"
    assert "d_prime is lower for valid than for neutral when load is low" in finding
    assert "lower for valid than for neutral:" not in finding


@BOTH_METHODS
def test_cell_that_nobody_has_is_named(read_case, estimate):
    trials = read_case("missing_cell").query("load == 'low' or cue == 'neutral'")
    table, finding = estimate(trials, "sdt", "d_prime ~ load*cue")
    assert table.query("kind in ['main', 'interaction']")["verdict"].tolist() == ["inestimable"] * 3
    assert "the average effect of cue and the interaction of load and cue cannot be estimated" in finding
    assert "lower for valid than for neutral when load is low" in finding


def test_population_uses_participants_who_lack_a_condition(read_case):
    population = modeling.population(read_case("dropouts"), "sdt", "d_prime ~ condition", runner=ONE_CORE)
    effect = population.summary.set_index("term").loc["condition[b vs a]"]
    assert population.people["participant"].nunique() == 11
    assert effect["low"] < np.log(0.6) < effect["high"] < 0


def test_population_uses_a_participant_who_lacks_a_parameter():
    trials, _ = modeling.simulate_study("FSM", n_participants=4, n_trials=300, reliabilities=1)
    trials = trials.query("participant != 'sim001' or condition == 'ellipse'")
    fixed = {"sigma_d": 0.2, "lapse": 0.05}
    population = modeling.population(trials, "FSM", joint=True, fixed=fixed, runner=ONE_CORE)
    assert population.diagnostics[["n_participants", "trusted"]].iloc[0].tolist() == [4, True]
    assert set(population.summary["parameter"]) == {"j_high", "j_line", "criterion"}


def test_each_group_has_its_own_spread():
    table, _ = fit_population(independent.simulate_unequal_groups(1), "sdt", "d_prime ~ group")
    assert table.loc["SD at group=patient", "low"] > table.loc["SD at group=control", "estimate"]
    assert table.loc["group[patient vs control]", "verdict"] == "not shown"


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("d_prime ~ 0 + group", 'has no intercept.*Write "d_prime ~ group"'),
        ("d_prime ~ group + site", "group and site are confounded"),
        ("d_prime ~ set_size", "nothing varies"),
    ],
)
def test_unusable_formula_gets_its_reason(formula, message):
    trials = independent.simulate_unequal_groups(0)
    with pytest.raises(InputError, match=message):
        modeling.population(trials.assign(site=trials["group"].str[0]), "sdt", formula)


def make_cells(seed):
    """An unbalanced design, with `group` and `age` between participants, and `cue` and `delay_ms` within them."""
    rng = np.random.default_rng(seed)
    participants = pd.DataFrame({"participant": [f"p{index}" for index in range(7)], "age": rng.integers(20, 80, 7)})
    participants["group"] = np.resize(LEVELS["group"], 7)
    within = pd.MultiIndex.from_product([LEVELS["cue"], [500, 1000, 4000]], names=["cue", "delay_ms"]).to_frame()
    return participants.merge(within, how="cross")


@st.composite
def draw_recoding(draw):
    """New names for the levels, in any order, and a shift for each covariate."""
    names = {
        column: dict(zip(levels, draw(st.permutations(["x", "y", "z"][: len(levels)])), strict=True))
        for column, levels in LEVELS.items()
    }
    return names, {column: draw(st.integers(-400, 3000)) for column in ("age", "delay_ms")}


def recode(table, names, shifts):
    renamed = {column: table[column].map(mapping) for column, mapping in names.items()}
    return table.assign(**renamed, **{column: table[column] + shift for column, shift in shifts.items()})


def identify_contrast(contrast, names):
    """Return a key that is the same under any naming and order, and the contrast's sign relative to that key."""
    original = {(column, new): old for column, mapping in names.items() for old, new in mapping.items()}
    key, sign = set(), 1
    for component in contrast.components:
        name = component.predictor.name
        levels = [original.get((name, level), level) for level in component.level_names] if not component.degree else []
        sign *= 1 if levels == sorted(levels) else -1
        key.add((name, component.degree, *sorted(levels)))
    for predictor, index in contrast.conditions:
        level = (
            index
            if predictor.degree
            else original.get((predictor.name, predictor.levels[index]), predictor.levels[index])
        )
        key.add(("at", predictor.name, level))
    return frozenset(key), sign


@pytest.mark.parametrize(
    "terms",
    [
        ["group*age"],
        ["cue*delay_ms", "group"],
        ["cue*group*age"],
        ["delay_ms", "I(delay_ms**2)", "cue", "cue:delay_ms"],
    ],
)
@given(recoding=draw_recoding(), data=st.data())
@settings(max_examples=8)
def test_contrasts_and_their_priors_are_invariant(terms, recoding, data):
    """The estimate of each contrast from any values, and the prior covariance of those values, stay the same."""
    cells = make_cells(0)
    values = np.random.default_rng(1).normal(size=len(cells))

    def describe_model(table, ordered_terms, names):
        rows = list(table.groupby("participant").indices.values())
        regression = Regression.from_trials(Formula.parse(f"x ~ {' + '.join(ordered_terms)}"), table, rows)
        estimates = regression.contrast_weights @ np.linalg.lstsq(regression.matrix, values, rcond=None)[0]
        keys = [identify_contrast(contrast, names) for contrast in regression.contrasts]
        random = regression.matrix[:, regression.random_columns]
        covariances = np.array([regression.matrix @ regression.matrix.T, random @ random.T])
        return {key: sign * estimate for (key, sign), estimate in zip(keys, estimates, strict=True)}, covariances

    expected, expected_covariances = describe_model(cells, terms, {})
    actual, covariances = describe_model(recode(cells, *recoding), data.draw(st.permutations(terms)), recoding[0])
    assert actual == pytest.approx(expected, rel=1e-5)
    assert covariances == pytest.approx(expected_covariances, abs=1e-5)


@pytest.fixture(scope="module")
def interacting_trials():
    cells = make_cells(0).query("delay_ms != 1000")
    log_d_primes = 0.5 + (cells["cue"] == "b") * cells["delay_ms"] / -6000
    log_d_primes += (cells["group"] == "patient") * (cells["age"] - 30) / -80
    return independent.simulate_counts(cells.assign(d_prime=np.exp(log_d_primes)), 300, np.random.default_rng(0))


@pytest.mark.parametrize(
    ("estimate", "formula", "tolerance"),
    # In widths of the 95% interval: the error of the optimiser, and that of the sampler.
    [(fit_varied, "d_prime ~ cue*delay_ms", 0.02), (fit_population, "d_prime ~ group*age", 0.1)],
)
def test_fitted_effects_are_invariant(interacting_trials, estimate, formula, tolerance):
    def list_effects(trials):
        table = estimate(trials, "sdt", formula)[0].query("kind in ['main', 'interaction', 'simple']")
        return table.assign(size=table["estimate"].abs(), width=table["high"] - table["low"]).sort_values(
            ["kind", "size"]
        )

    expected = list_effects(interacting_trials)

    @given(recoding=draw_recoding())
    @settings(max_examples=3)
    def check_recoding(recoding):
        actual = list_effects(recode(interacting_trials, *recoding).sample(frac=1, random_state=0))
        errors = np.abs(actual["size"].to_numpy() - expected["size"].to_numpy())
        assert (errors <= tolerance * expected["width"].to_numpy()).all()

    check_recoding()


@pytest.mark.parametrize(
    ("terms", "label", "expected", "step"),
    [
        ("delay_ms", "delay_ms", 2, "each increase of 1 ms in delay_ms"),
        ("I(delay_ms / 1000)", "I(delay_ms / 1000)", 2000, "each increase of 1 unit in delay_ms / 1000"),
        ("poly(delay_ms, 2)", "delay_ms", 2, "each increase of 1 ms in delay_ms"),
        ("C(delay_ms, Treatment(4000))", "C(delay_ms, Treatment(4000))[500 vs 4000]", -7000, ""),
        ("C(delay_ms, Sum)", "C(delay_ms, Sum)[1000 vs 500]", 1000, ""),
    ],
)
def test_contrast_has_its_unit(terms, label, expected, step):
    cells = make_cells(0)
    design = EffectDesign.from_trials(Formula.parse(f"x ~ {terms}"), cells)
    contrast = design.terms.list_contrasts()[0]
    coefficients = np.linalg.lstsq(design.compute_matrix(cells), 2.0 * cells["delay_ms"], rcond=None)[0]
    assert (contrast.label, contrast.predictors[0].unit_step) == (label, step)
    assert design.compute_contrast_weights([contrast]) @ coefficients == pytest.approx(expected)


@BOTH_METHODS
@pytest.mark.parametrize(("terms", "lacking"), [("cue:delay_ms", "cue"), ("is_b + is_b:delay_ms", "delay_ms")])
def test_interaction_without_its_main_effects_is_refused(interacting_trials, estimate, terms, lacking):
    trials = interacting_trials.assign(is_b=interacting_trials["cue"] == "b")
    with pytest.raises(InputError, match=rf"lacks the term {lacking},.*Write \w+\*delay_ms"):
        estimate(trials, "sdt", f"d_prime ~ {terms}")


def test_between_participant_moderator_leaves_the_average_effect(interacting_trials):
    moderated, finding = fit_varied(interacting_trials, "sdt", "d_prime ~ cue*age")
    plain, _ = fit_varied(interacting_trials, "sdt", "d_prime ~ cue")
    assert moderated["estimate"].to_dict() == pytest.approx(plain["estimate"].to_dict(), abs=1e-3)
    assert "The effects of age are not estimated" in finding


def test_large_effect_is_shown_where_a_rank_test_cannot_pass_the_correction(interacting_trials):
    table, _ = fit_varied(interacting_trials, "sdt", "d_prime ~ cue*delay_ms")
    assert table.loc["cue[b vs a]", "p"] * len(table.query("kind != 'simple'")) > 0.05
    assert table.loc[["cue[b vs a]", "cue[c vs a]"], "verdict"].tolist() == ["shown", "not shown"]
