"""The report of a memory study: figures 2 to 6 of Joo et al. (2021), as far as the data allow."""

from collections.abc import Sequence
from pathlib import Path

from modeling.checks.predicted_bets import REPEATS
from modeling.comparison.findings import leading_fits
from modeling.comparison.tables import compare as compare_observers
from modeling.core.words import counted, joined
from modeling.gemm.behaviour_section import add_behaviour
from modeling.gemm.confidence_section import add_network, add_signatures
from modeling.gemm.groups import Signatures, groups_page
from modeling.gemm.models_section import add_memory_models
from modeling.gemm.results import load_results
from modeling.gemm.study import MemoryStudy
from modeling.memory.network import FOLDS, NETWORKS
from modeling.report.document import Document
from modeling.report.methods import describe_reading, held_parameters, participants
from modeling.report.summaries import human_signatures
from modeling.results.dependencies import record_dependencies
from modeling.results.files import provenance, shareable_record
from modeling.results.folder import Results
from modeling.results.folder import load_results as load_observers
from participants.outputs import check_writable
from participants.study.description import restricted
from participants.trial_table import is_simulated


def report(
    results: str | Path | Sequence[str | Path],
    out: str | Path,
    *,
    humans: str | Path | None = None,
    seed: int = 0,
    n_networks: int = NETWORKS,
) -> Path:
    """Write report.html, tables/ and figures/ for the folder that `gemm fit` wrote.

    Several folders, such as one of rats and one of people, are set side by side as groups. `humans` is the
    results folder of a change-detection study with ratings, to set beside these.
    """
    check_writable(Path(out))
    folders = [Path(own) for own in ([results] if isinstance(results, str | Path) else results)]
    observers = load_observers(humans) if humans else None
    people = _people(observers) if observers else {}
    if len(folders) > 1:
        document = groups_page(folders, people, seed)
    else:
        document = _study_page(MemoryStudy(load_results(folders[0])), people, seed, n_networks)
        document.record |= record_dependencies(folders[0], "report")
    if observers:  # they are pooled on the page, and an erasure must still find them
        counts = observers.trials["participant"].value_counts().sort_index()
        document.record["change_detection"] = {name: {"trials": n} for name, n in counts.items()}
    return document.publish(out).path


def _people(results: Results) -> dict[str, Signatures]:
    fits = leading_fits(results.fits, compare_observers(results.fits))
    kind = "Simulated people" if is_simulated(results.trials) else "People"
    return {f"{kind}, change detection ({joined(fits['model'].unique())})": human_signatures(fits, results.trials)}


def _study_page(study: MemoryStudy, people: dict[str, Signatures], seed: int, n_networks: int) -> Document:
    document = Document(
        "Memory and confidence",
        is_simulated(study.trials),
        left_out=[*study.record["set_aside"], *(f"{name} is left out, because a fit failed." for name in study.failed)],
        record=provenance() | {"seed": seed, "fit": shareable_record(study.record)},
    )
    add_memory_models(document, study)
    add_behaviour(document, study)
    variable = add_network(document, study, seed, n_networks)
    add_signatures(document, study, variable, people, seed)
    document.heading("Methods")
    for source in study.record.get("studies", ()):
        document.paragraph(f"Participants. {participants(restricted(source, study.subjects))}")
    document.paragraph(_methods(study, seed, n_networks, with_network=variable is not None), to_paste=True)
    return document


def _methods(study: MemoryStudy, seed: int, n_networks: int, *, with_network: bool) -> str:
    options = study.record["model_options"]
    objective = "the χ² of Joo et al. (2021)" if options["minimises"] == "chi2" else "binomial likelihood"
    signs = "coefficients of any sign" if options["any_sign"] else "no coefficient negative"
    sentences = [
        f"We fitted {joined(study.fits['model'].unique())} to the valid choices of "
        f"{counted(len(study.subjects), 'subject')} in closed form, by {objective}, "
        f"with wm-uncertainty {study.record['versions']['wm-uncertainty']}.",
        f"Recalled age has mean m and SD b0 + b1 m + b2 m², with {signs}.",
        "The paper's a0 is not fitted, because only σ0/a0 changes a choice. Intervals are 95% profile intervals.",
        *held_parameters(study.settings),
        *describe_reading(study.record),
    ]
    if with_network:
        sentences.append(
            f"The decision variable is the out-of-fold output of the best of {n_networks} networks "
            f"(3 × 32 units, {FOLDS} folds, balanced classes, seed {seed})."
        )
    if study.has_bets and study.gemm:
        sentences.append(
            f"Predicted bets come from {REPEATS} simulations of each trial, mapped by rank onto the subject's own bets."
        )
    return " ".join(sentences)
