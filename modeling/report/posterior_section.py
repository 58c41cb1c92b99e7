"""A report's section on priors and posteriors."""

from functools import partial

import pandas as pd

from modeling.checks.predictive import predictive_bands, prior_behaviour
from modeling.core.words import titled
from modeling.inference.sampling.posteriors import KEYS, Posterior
from modeling.plots.posteriors import plot_bands, trade_offs
from modeling.report import figures
from modeling.report.cells import Column
from modeling.report.document import Document
from modeling.results.folder import Results
from participants.trial_table import by_condition


def add_posteriors(document: Document, posterior: Posterior, results: Results, leading: pd.DataFrame) -> None:
    """Of each condition's leader, or where that was not sampled, of the best by AICc that was."""
    if (fits := results.fits.merge(posterior.evidence[KEYS])).empty:
        return
    document.heading("Posteriors")
    summary, bands = posterior.summary().merge(fits[KEYS]), []
    for condition, own in by_condition(fits).items():
        totals, leader = own.groupby("model")["aicc"].sum(), by_condition(leading)[condition]["model"].iloc[0]
        own = own[own["model"] == (model := leader if leader in totals else totals.idxmin())]
        where = f"{titled(condition)}, {model}"
        prior, after = (
            predictive_bands(posterior, own, results.trials, results.settings, prior=which) for which in (True, False)
        )
        bands.append(partial(plot_bands, prior, after, where))
        if len(intervals := summary.merge(own[KEYS]).query("low < high")):
            caption = f"{where}: posterior medians and 95% credible intervals."
            closed = intervals.assign(open_low=False, open_high=False)
            document.figure(f"credible_{condition}", caption, figures.intervals, closed)
        typical = own.sort_values("nll")["participant"].iloc[len(own) // 2]
        draws = posterior.of(typical, condition, model)
        if (draws := draws.loc[:, draws.nunique() > 1]).shape[1] > 1:
            caption = (
                f"{where}: how parameters trade off in the posterior of {typical}, whose fit is the median one. "
                "ρ is the rank correlation."
            )
            document.figure(f"trade_offs_{condition}", caption, trade_offs, draws, f"{where}, {typical}")
    caption = (
        "Mean responses over participants, with the bands that hold 95% of studies simulated from the prior and from "
        "the posteriors."
    )
    document.figure("predictive", caption, figures.panels, bands, 2)
    who: dict[str, Column] = {"Condition": "{condition}", "Model": "{model}"}
    columns = {"Participant": "{participant}", **who, "Parameter": "{parameter}"}
    document.table(
        "credible_intervals",
        "Posterior medians and 95% credible intervals.",
        summary,
        columns | {"Estimate": "{estimate:.3g} [{low:.3g}, {high:.3g}]"},
        4,
    )
    priors = posterior.priors[posterior.priors["model"].isin(fits["model"])]
    document.table(
        "priors",
        "Priors, as SciPy names them, each cut to its parameter's bounds. A relative prior is normal in a place on a "
        "scale that follows the model's own decision variable.",
        priors.groupby(["parameter", "prior"], sort=False)["model"].agg(", ".join).reset_index(),
        {"Parameter": "{parameter}", "Prior": "{prior}", "Models": "{model}"},
        3,
    )
    document.table(
        "prior_behaviour",
        "What each model's prior expects of one participant: the median and the central 95%.",
        prior_behaviour(posterior, fits, results.trials, results.settings),
        who
        | {
            "Correct": "{accuracy:.0%} [{accuracy_low:.0%}, {accuracy_high:.0%}]",
            "Answered “change”": "{change:.0%} [{change_low:.0%}, {change_high:.0%}]",
        },
        2,
    )
