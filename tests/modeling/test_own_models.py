import os
import re
import subprocess
import sys
from functools import cache

import numpy as np
import pandas as pd
import pytest

import modeling
import modeling.models
from modeling import Design, Parameter
from modeling.core import catalogue, jobs
from modeling.inference.interval_end import DROP
from participants import InputError, load_trials
from tests.conftest import ROOT
from tests.helpers import OWN_MODELS, run, saved

VALUES = {"j_high": 25, "j_low": 6, "j_line": 12, "tau": 9, "sigma_d": 0.3, "criterion": 0.4, "lapse": 0.05, "alpha": 1}


@pytest.fixture(autouse=True)
def no_models_from_other_tests(monkeypatch):
    monkeypatch.setattr(catalogue, "_defined", {})


@pytest.fixture(scope="module")
def trials():
    return modeling.simulate_study("FFO", n_participants=2, n_trials=800, seed=2)[0]


@pytest.fixture
def own(tmp_path):
    (tmp_path / "own.py").write_text(OWN_MODELS)
    return tmp_path / "own.py"


def test_a_function_reaches_its_known_optimum_and_intervals(own, trials):
    pashler, _ = modeling.load_models(own)
    trials = trials[:800]
    alarms, hits = trials.groupby(trials["target"] > 0)["response"].mean()
    fits = modeling.fit(trials, pashler, cross_validate=4)
    assert fits.loc[0, ["k", "guess"]].tolist() == pytest.approx([4 * (hits - alarms) / (1 - alarms), alarms], abs=2e-3)
    assert fits["nll"][0] == pytest.approx(-modeling.log_likelihood("pashler", fits.iloc[0], trials))
    assert 0 < fits["cv_nll"][0] - fits["nll"][0] < 10
    for row in modeling.profile_intervals(fits, trials).to_dict("records"):
        for end in ("low", "high"):
            refit = modeling.fit(trials, pashler, fixed={row["parameter"]: row[end]})
            assert (refit["n_params"][0], refit["nll"][0] - fits["nll"][0]) == (1, pytest.approx(DROP, abs=0.1))


def test_the_general_search_finds_a_narrow_valley_beside_a_wide_one():
    @modeling.model(Parameter("x", 0, 10))
    def valleys(params, trials):
        x = params["x"]
        return np.full(len(trials), 0.5 + 0.1 * np.exp(-((x - 2) ** 2) / 4) + 0.3 * np.exp(-((x - 8) ** 2) * 10))

    table = pd.DataFrame({"participant": "a", "condition": "line", "set_size": 4, "target": 0, "change_deg": [0] * 500})
    found = [modeling.fit(table.assign(response=table.index % 5 > 0), valleys, seed=seed)["x"][0] for seed in range(5)]
    assert found == pytest.approx([8] * 5, abs=0.05)


def test_a_function_sees_all_the_trials_in_order_even_in_a_fold(trials):
    seen = set()

    @modeling.model(Parameter("p", 0, 1))
    def steady(params, trials):
        seen.add(trials.change_size.tobytes())
        return np.full(len(trials), params["p"])

    modeling.fit(trials[:800], steady, cross_validate=3)
    assert [np.frombuffer(sizes) for sizes in seen] == [pytest.approx(trials["change_deg"][:800].abs())]


@pytest.mark.parametrize("condition", ["ellipse", "line"])
@pytest.mark.parametrize(("base", "twin"), [("FFO", "FLO"), ("VFM", "VLM")])
def test_a_variant_that_assumes_constants_is_the_limited_observer(base, twin, condition):
    @modeling.variant(base, Parameter("shape", 0.1, 50), Parameter("line", 0.1, 50))
    def limited(params):
        return {"assumed_high": params["shape"], "assumed_low": params["shape"], "assumed_line": params["line"]}

    trials, params = (
        modeling.simulate_study(n_participants=1, n_trials=200, conditions=condition)[0],
        VALUES | {"alpha": 0},
    )
    expected = modeling.predict(twin, params | {"j_assumed": 4, "j_assumed_line": 9}, trials)
    assert modeling.predict(limited, params | {"shape": 4, "line": 9}, trials) == pytest.approx(expected)
    assert len(limited.parameters(Design(condition))) == len(modeling.Model.named(twin).parameters(Design(condition)))


def test_a_variant_may_depend_on_the_display():
    @modeling.variant("VVO", Parameter("shift", -1, 1))
    def shifting(params, set_size, n_high, condition):
        return {
            "criterion": params["criterion"] + params["shift"] * n_high,
            "lapse": 0.01 * set_size * (condition == "line"),
        }

    trials = modeling.simulate_study(n_participants=1, n_trials=200, set_sizes=[2, 3])[0]
    found = pd.Series(modeling.predict(shifting, VALUES | {"shift": 0.3}, trials))
    for (condition, size, n_high), own in trials.groupby(["condition", "set_size", "n_high"]):
        params = VALUES | {"criterion": 0.4 + 0.3 * n_high, "lapse": 0.01 * size * (condition == "line")}
        assert found[own.index].tolist() == pytest.approx(modeling.predict("VVO", params, own), abs=1e-3)
    fit = modeling.fit(trials[200:], shifting).iloc[0]
    assert np.isnan(fit["lapse"])
    assert fit["nll"] == pytest.approx(-modeling.log_likelihood(shifting, fit, trials[200:]), abs=0.02)


def test_only_parameters_that_change_something_are_counted():
    @modeling.variant("FFO", Parameter("ratio", 0.01, 1))
    def tied(params):
        return {"j_low": params["ratio"] * params["j_high"]}

    usual = ["sigma_d", "criterion", "lapse"]
    assert list(tied.parameters(Design("ellipse"))) == ["j_high", *usual, "ratio"]
    assert list(tied.parameters(Design("line", (2, 4), 1))) == ["j_high", "j_line", *usual, "alpha"]


def test_ffo_as_a_variant_in_its_own_words_reaches_ffos_optimum(trials):
    base = modeling.Model.named("FFO").parameters(Design("line"))
    renamed = [
        Parameter(f"my_{name}", *own.bounds, plausible=own.plausible, knee=own.knee) for name, own in base.items()
    ]
    again = modeling.variant("FFO", *renamed, name="again")(
        lambda params: {name: params[f"my_{name}"] for name in base}
    )
    fits = modeling.fit(trials, ["FFO", again]).set_index("model")
    assert fits.loc["again", "n_params"].tolist() == fits.loc["FFO", "n_params"].tolist()
    assert fits.loc["again", "nll"].tolist() == pytest.approx(fits.loc["FFO", "nll"].tolist(), abs=0.1)


@pytest.mark.parametrize(
    ("decorator", "body", "message"),
    [
        ("model(P)", "x = 1 / 0", "raised ZeroDivisionError"),
        ("model(P)", "x = trials['response']", "cannot read a column 'response'"),
        ("model(P)", "trials['set_size'][0] = 9", "read-only"),
        ("model(P)", "return params['p']", "one probability for each of 800 trials"),
        ("model(P)", "return np.ones((800, 1))", r"shape \(800, 1\)"),
        ("model(P)", "return None", "returned None"),
        ("model(P)", "return np.full(800, 2 * params['p'])", "not a probability"),
        ("model(P)", "return np.zeros(800) / 0", "nan for trial 1"),
        ("variant('VVO', P)", "x = params['q']", "raised KeyError"),
        ("variant('VVO', P)", "return 3", "a dict is needed"),
        ("variant('VVO', P)", "return {'assumed_low': 3}", "cannot set"),
        ("variant('VVO', P)", "return {'lapse': 1 + params['p']}", "must be a number from 0 to 1"),
    ],
)
def test_a_fault_names_the_model_the_parameters_and_the_line(tmp_path, trials, decorator, body, message):
    arguments = "params" if "variant" in decorator else "params, trials"
    lines = ["import modeling, numpy as np", "P = modeling.Parameter('p', 0, 1)", f"@modeling.{decorator}"]
    (tmp_path / "own.py").write_text("\n".join([*lines, f"def faulty({arguments}):", f"    {body}"]))
    with pytest.raises(InputError, match=rf"(?s)faulty.*{message}.*\bp=[\d.]+.*own\.py, line 5: {re.escape(body)}"):
        modeling.fit(trials, modeling.load_models(tmp_path / "own.py"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x = (", "line 2"),
        ("x = 1", "defines no model"),
        ("modeling.Parameter('k', 8, 0)", "(?s)lower one first.*line 2"),
        ("@modeling.model()\ndef vvo(p, t): ...", "built-in"),
        ("@modeling.model(modeling.Parameter('nll', 0, 1))\ndef m(p, t): ...", "nll is taken"),
        ("@modeling.model\ndef m(p, t): ...", "Give each parameter"),
        ("@modeling.variant('FFO')\ndef m(p, trials): ...", "may take set_size"),
        ("@modeling.variant('gemm')\ndef m(p): ...", "one of the 14 observers"),
    ],
)
def test_a_bad_definition_is_named(tmp_path, text, message):
    (tmp_path / "own.py").write_text(f"import modeling\n{text}")
    with pytest.raises(InputError, match=message):
        modeling.load_models(tmp_path / "own.py")


def test_an_edited_model_is_never_reported_or_resumed(own, trials, tmp_path):
    own.write_text(
        OWN_MODELS.replace('* params["guess"]', "* scaled(params)")
        + "\nSHARE = 1.0\ndef scaled(p):\n    return SHARE * p['guess']\n"
    )
    original, out = own.read_text(), tmp_path / "results"
    modeling.fit_to_folder(load_trials(saved(tmp_path, trials)), out, models=modeling.load_models(own)[0])
    runner = modeling.Runner(checkpoints=tmp_path / "jobs")
    modeling.fit(trials, "pashler", runner=runner)
    for old, new, stale in (
        ("    seen =", "    # a remark\n    seen  =", False),
        ('params["gain"] * params["j_low"]', "1", False),  # another model
        ("SHARE = 1.0", "SHARE = 0.9", True),
        ("SHARE * p", "SHARE * 0.9 * p", True),
        ('"k", 0, 8', '"k", 0, 7', True),
        ("> 0)", "> 1)", True),
    ):
        own.write_text(original.replace(old, new))
        modeling.load_models(own)
        n_jobs = len(list(runner.checkpoints.iterdir()))
        modeling.fit(trials, "pashler", runner=runner)
        assert len(list(runner.checkpoints.iterdir())) == n_jobs + 4 * stale
        if not stale:
            modeling.compare_to_folder(out, out)
            continue
        for use in (
            modeling.write_report,
            modeling.compare_to_folder,
            lambda fits, out: modeling.write_recovery(out, fits=fits),
        ):
            with pytest.raises(InputError, match="has been edited"):
                use(out, tmp_path / "new")


USES = {
    "vectorize": "@np.vectorize\ndef f(x): return x * EDIT",
    "cached": "@functools.lru_cache\ndef f(x): return x * EDIT",
    "wrapper": "def deco(g):\n    return functools.wraps(g)(lambda x: g(x) * EDIT)\n@deco\ndef f(x): return x",
    "property": "class A:\n    @property\n    def k(self): return EDIT\n"
    "class B(A): ...\nb = B()\ndef f(x): return x * b.k",
    "classmethod": "class A:\n    @classmethod\n    def g(cls, x): return x * EDIT\nf = A.g",
    "partial": "f = functools.partial(np.multiply, EDIT)",
    "frozen": "from scipy import stats\nf = stats.norm(0, EDIT).cdf",
    "array": "TABLE = np.array([EDIT])\ndef f(x): return x * TABLE[0]",
    "module": "import lab_helpers\nf = lab_helpers.Scale().of",
    "inner import": "def f(x):\n    import lab_helpers\n    return lab_helpers.Scale().of(x)",
}


@pytest.mark.parametrize("use", USES)
def test_the_hash_follows_all_that_a_function_uses_and_is_the_same_in_any_process(tmp_path, use):
    helpers = "class Scale:\n    def of(self, x): return x * EDIT"
    model = "@modeling.model(modeling.Parameter('p', 0, 1))\ndef m(params, t): return np.full(len(t), f(params['p']))"
    program = """
import modeling, pickle
(m,) = modeling.load_models('own.py')
before, answer = m.code_hash, m({'p': 0.5}, [0])
assert m.code_hash == before and pickle.loads(pickle.dumps(m))({'p': 0.5}, [0]) == answer
print(before)
"""
    hashes = []
    for edit in ("0.9", "0.9", "0.85"):
        (tmp_path / "lab_helpers.py").write_text(helpers.replace("EDIT", edit))
        (tmp_path / "own.py").write_text(
            f"import functools, modeling, numpy as np\n{USES[use]}\n{model}".replace("EDIT", edit)
        )
        environment = os.environ | {"PYTHONPATH": str(ROOT)}
        hashes.append(subprocess.check_output([sys.executable, "-B", "-c", program], cwd=tmp_path, env=environment))
    assert hashes[0] == hashes[1] != hashes[2]


def test_models_from_a_factory_are_all_found_and_need_their_own_names(tmp_path, trials):
    factory = "[modeling.model(name=f'k{k}')(lambda p, t, k=k: pashler({'k': k, 'guess': 0.2}, t)) for k in (1, 2)]"
    (tmp_path / "own.py").write_text(f"{OWN_MODELS}\n{factory}")
    models = modeling.load_models(tmp_path / "own.py")
    assert list(map(str, models)) == ["pashler", "overconfident", "k1", "k2"]
    fits = modeling.fit(trials[:800], models[2:])
    assert (fits["n_params"].tolist(), fits["nll"].nunique()) == ([0, 0], 2)
    with pytest.raises(InputError, match="Two different models are named k1"):
        modeling.fit(trials, [models[2], modeling.load_models(tmp_path / "own.py")[2]])


def test_in_a_notebook_a_changed_value_is_an_edit(trials):
    notebook = {"modeling": modeling, "np": np, "FLOOR": 0.0}
    exec(
        "@modeling.model(modeling.Parameter('p', 0, 0.9))\n"
        "def flat(params, t): return np.full(len(t), FLOOR + params['p'])",
        notebook,
    )
    fits = modeling.fit(trials, "flat")
    notebook["full"] = "a name that the function has only as an attribute"
    assert len(modeling.goodness_of_fit(fits, trials)) == 4
    notebook["FLOOR"] = 0.1
    with pytest.raises(InputError, match="has been edited"):
        modeling.goodness_of_fit(fits, trials)
    with pytest.raises(InputError, match="has been edited"):
        modeling.predict("flat", fits.iloc[0], trials)


def test_code_runs_only_from_a_file_that_is_named(own, trials, tmp_path):
    own.write_text(f"{OWN_MODELS}\nprint('RAN')")
    run("modeling", "fit", saved(tmp_path, trials), "--out", tmp_path, "--define", own, "--models", "pashler,FFO")
    assert "RAN" not in run("modeling", "compare", tmp_path)
    said = run("modeling", "report", tmp_path, "--out", tmp_path, succeeds=False)
    assert "RAN" not in said and "--define FILE" in said
    options = ("--define", own, "--models", "pashler,FFO", "--participants", 10, "--trials", 500, "--simulations", 20)
    run("modeling", "plan", "--out", tmp_path, "--truth", "pashler", *options)
    assert pd.read_csv(tmp_path / "power.csv")["power"].min() > 0.3


def test_processes_give_the_same_fits(own, trials, monkeypatch):
    models = modeling.load_models(own)
    alone = modeling.fit(trials, models, runner=modeling.Runner(1))
    monkeypatch.setattr(jobs, "_WORTH_PROCESSES_S", 0)
    pd.testing.assert_frame_equal(modeling.fit(trials, models, runner=modeling.Runner(2)), alone, check_exact=True)


def test_declared_relatives_enter_the_comparison(trials):
    options = {"families": {"rule": "No rule at all"}, "uses_uncertainty": False}
    flat = modeling.model(Parameter("p", 0, 1), name="flat", **options)(lambda params, t: np.full(len(t), params["p"]))
    fits = modeling.fit(trials, ["FFO", "VVO", flat])
    families = modeling.compare_families(fits).groupby("factor")["family"].agg(set)
    assert (families["rule"], families["encoding"]) == ({"Optimal", "No rule at all"}, {"Variable", "Fixed"})
    assert set(modeling.compare_uncertainty_use(fits)["ignoring"]) == {"flat"}


def test_a_built_in_model_is_one_new_file(trials, tmp_path, monkeypatch):
    (tmp_path / "pashler1988.py").write_text(OWN_MODELS + "\nMODELS = [pashler]\n")
    monkeypatch.setattr(modeling.models, "__path__", [*modeling.models.__path__, str(tmp_path)])
    monkeypatch.setattr(catalogue, "_files", cache(catalogue._files.__wrapped__))
    fits = modeling.fit_to_folder(load_trials(saved(tmp_path, trials)), tmp_path, models="pashler,FSM").fits
    assert "code_hash" not in fits
    assert "tables/pxp_line" in modeling.write_report(tmp_path, tmp_path, intervals="none").read_text("utf-8")
