"""Every command and public function, on small, usual and ten times the usual input.

Usage: python -m benchmarks.scaling [observers | simulations | posteriors | lab]
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import pandas as pd

import modeling
import participants
from benchmarks.common import check, command, finish, timed
from modeling import gemm
from participants.study.records import new_id
from tests.helpers import make_study, visit

SIZES = {"1 x 200": (1, 200), "26 x 2,000": (26, 2000), "260 x 2,000": (260, 2000), "26 x 20,000": (26, 20_000)}
# Any numeric columns serve for timing.
SIGNATURE_COLUMNS = "--discriminability change_deg --outcome response --confidence ecc1"


def commands(folder, people, trials):
    data, results = folder / "data", folder / "results"
    lines = {
        "simulate": (
            "--out",
            data,
            *f"--participants {people} --trials {trials} --conditions ellipse --seed 77".split(),
        ),
        "check": (data,),
        "fit": (data, "--out", results, "--models", "paper"),
        "compare": (results,),
        "report": (results, "--out", folder / "report"),
        "signatures": (data / "trials.csv", "--out", folder / "signatures", *SIGNATURE_COLUMNS.split()),
    }
    return {f"wm-model {name}": command("modeling", name, *line) for name, line in lines.items()}


def functions(folder):
    results = modeling.load_results(folder / "results")
    fits, trials = results.fits, results.trials
    best, evidence = fits[fits["model"] == "VVO"], -fits.pivot(index="participant", columns="model", values="bic") / 2
    calls = {
        "read_trials": (participants.read_trials, folder / "data"),
        "write_trials": (participants.write_trials, trials, folder / "copy.csv"),
        "summarise": (participants.summarise, trials),
        "Subset.of": (participants.Subset(half=1).of, trials),
        **{name: (getattr(modeling, name), folder / "results") for name in ("read_fits", "load_results")},
        **{
            name: (getattr(modeling, name), "VVO", best.iloc[0], trials)
            for name in ("predict", "log_likelihood", "simulate")
        },
        **{name: (getattr(modeling, name), evidence) for name in ("group_bms", "exact_xp")},
        **{name: (getattr(modeling, name), fits) for name in ("compare", "compare_families")},
        **{name: (getattr(modeling, name), trials) for name in ("anovas", "sensitivity", "data_quality")},
        "capacity": (modeling.capacity, trials),
        "check": (modeling.check, trials),
        "compare_uncertainty_use": (modeling.compare_uncertainty_use, fits),
        "goodness_of_fit": (modeling.goodness_of_fit, best, trials),
        "profile_intervals": (modeling.profile_intervals, best, trials),
        "predict_confidence": (modeling.predict_confidence, best, trials.assign(confidence=trials["n_high"])),
        "map_by_rank": (modeling.map_by_rank, trials["change_deg"], trials["n_high"]),
        "signatures": (modeling.signatures, trials, "change_deg", "response", "n_high"),
    }
    return {name: timed(*call)[1] for name, call in calls.items()}


def study_of(folder, people):
    """A study of finished people, all copied from one."""
    (folder / "drive").mkdir()
    sizes = {"practice": {"trials": 256}, "threshold": {"trials": 400}, "main": {"trials": 2000, "block_trials": 112}}
    study = make_study(folder / "study", study={"visit_minutes": 1e6}, **sizes)
    visit(study, "1")
    for name in map(str, range(2, people + 1)):
        for path in [path for path in study.trials_of("1").rglob("*") if path.is_file()]:
            (copy := Path(str(path).replace("sub-1", f"sub-{name}"))).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, copy)
        (enrolment,) = shutil.copytree(study.records_of("1"), study.records_of(name)).glob("*_enrolment_*")
        enrolment.write_text(json.dumps(json.loads(enrolment.read_text()) | {"id": new_id()}))
    study.settings_file.write_text(
        study.settings_file.read_text().replace("backup_folder = ''", f"backup_folder = '{folder / 'drive'}'")
    )
    return study.root


def lab_and_rats(folder, scale):
    study = study_of(folder, 20 * scale)
    found = {"wm-experiment backup, first": command("experiment", "backup", study)}
    found["wm-experiment backup, again"] = command("experiment", "backup", study)
    found["wm-experiment status"] = command("experiment", "status", study)
    found["wm-experiment merge"] = command("experiment", "merge", next((folder / "drive").iterdir()), "--into", study)
    found["wm-model fit STUDY, one model"] = command(
        "modeling", "fit", study, "--out", folder / "fits", "--models", "FSM"
    )
    account = ("--reason", "timing", "--by", "benchmark")
    found["wm-experiment correct"] = command("experiment", "correct", study, 2, "exclude", *account)
    found["wm-experiment erase"] = command("experiment", "erase", study, 2, "--confirm", 2, *account)
    found["wm-model gemm simulate"] = command("modeling", "gemm", "simulate", "--out", folder, "--epochs", 50 * scale)
    found["wm-model gemm fit"] = command("modeling", "gemm", "fit", folder / "trial_log.csv", "--out", folder / "rats")
    found["wm-model gemm report"] = command("modeling", "gemm", "report", folder / "rats", "--out", folder / "report")
    return found


def tabulate(measured):
    seconds, memory = (
        pd.DataFrame({size: {name: value[index] for name, value in found.items()} for size, found in measured.items()})
        for index in (0, 2)
    )
    print((seconds.map("{:.1f} s, ".format) + memory.map("{:.0f} MB".format)).to_string(), flush=True)
    check(memory.max(axis=None) < 1000, f"at most {memory.max(axis=None):.0f} MB")
    return seconds, memory


def observers(scratch):
    folders = {size: scratch / str(index) for index, size in enumerate(SIZES)}
    tables = tabulate({size: commands(folders[size], *SIZES[size]) for size in SIZES})
    check_growth(*(table[["26 x 2,000", large]] for table in tables for large in ("260 x 2,000", "26 x 20,000")))
    functions(folders["26 x 2,000"])  # loads what they import
    show_milliseconds({size: functions(folder) for size, folder in folders.items()})


def show_milliseconds(measured):
    print((1000 * pd.DataFrame(measured)).round().astype(int).add_suffix(" ms").to_string(), flush=True)


def simulations(scratch):
    """The commands that need no data, with 4 and then 40 simulated people."""
    common = ("--models", "VVO,VSO,FFO", "--trials", 2000)
    measured = {
        f"{people} people": {
            "wm-model recover": command(
                "modeling", "recover", "--out", scratch / "recovery", "--participants", people, *common
            ),
            "wm-model plan": command(
                "modeling",
                "plan",
                "--out",
                scratch / "plan",
                "--participants",
                people // 2,
                "--simulations",
                people,
                *common,
            ),
        }
        for people in (4, 40)
    }
    check_growth(*tabulate(measured))
    once = {
        "wm-model demo": ("modeling", "demo", "--out"),
        "wm-model gemm demo": ("modeling", "gemm", "demo", "--out"),
        "wm-experiment init": ("experiment", "init"),
    }
    tabulate({"": {name: command(*line, scratch / name) for name, line in once.items()}})


def posteriors(scratch):
    """Joint fits and the commands that sample, with 6 people and then 60."""
    measured = {}
    for people in (6, 60):
        data, results = scratch / f"data{people}", scratch / f"results{people}"
        command("modeling", "simulate", "--out", data, *f"--model FFO --participants {people} --trials 300".split())
        lines = {
            "fit --joint --vary": (
                "fit",
                data,
                "--out",
                results,
                "--models",
                "FFO",
                "--joint",
                "--vary",
                "lapse ~ condition",
            ),
            "fit, one model": ("fit", data, "--out", results, "--models", "FSM"),
            "sample": ("sample", results),
            "population": ("population", results),
            "report, with both": ("report", results, "--out", results / "report"),
        }
        measured[f"{people} people"] = {f"wm-model {name}": command("modeling", *line) for name, line in lines.items()}
    check_growth(*tabulate(measured))


def rat_functions(folder):
    log = pd.read_csv(folder / "trial_log.csv")
    trials = gemm.trials_of_log(log)
    params = (fits := gemm.fit(trials)).iloc[0]
    calls = {
        "trials_of_log": (log,),
        "compare": (fits,),
        **dict.fromkeys(("fit", "bet_statistics", "strategy_agreement", "decision_variable"), (trials,)),
        **dict.fromkeys(("error_rates", "predicted_bets"), (params, trials)),
    }
    return {f"gemm.{name}": timed(getattr(gemm, name), *arguments)[1] for name, arguments in calls.items()}


def check_growth(*tables):
    """Each table's last column has ten times the data of the one before."""
    for table in tables:
        growth = table.iloc[:, -1] / table.iloc[:, -2]
        check(growth.max() <= 10, f"ten times the data: at most {growth.max():.1f} times ({growth.idxmax()})")


def lab(scratch):
    """20 people and 3,500 rat choices, then ten times that."""
    folders = {scale: Path(tempfile.mkdtemp(dir=scratch)) for scale in (1, 10)}
    check_growth(*tabulate({f"x{scale}": lab_and_rats(folder, scale) for scale, folder in folders.items()}))
    rat_functions(folders[1])  # loads what they import
    show_milliseconds({f"x{scale}": rat_functions(folder) for scale, folder in folders.items()})


if __name__ == "__main__":
    parts = {"observers": observers, "simulations": simulations, "posteriors": posteriors, "lab": lab}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as temporary:
            parts[name](Path(temporary))
    finish()
