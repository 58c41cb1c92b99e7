"""The report's section on ratings of confidence."""

from modeling.core.words import counted, titled
from modeling.report import figures
from modeling.report.analysis import Analysis
from modeling.report.document import Document
from modeling.report.summaries import FITTED_AS, human_signatures
from participants.trial_table import by_condition
from participants.validation.bipolar_ratings import is_bipolar
from participants.validation.checks import get_accepted_checks


def add_confidence(document: Document, analysis: Analysis) -> None:
    if "confidence" not in (trials := analysis.trials):
        return
    is_accepted = "bipolar" in get_accepted_checks(trials)
    if not is_accepted and is_bipolar(trials["confidence"], trials["response"], trials["participant"]):  # in format 2
        document.left_out.append(
            "The signatures are left out: confidence looks like a bipolar scale, from “sure same” to “sure change”. "
            "Run wm-model fit again, which says how to recode it."
        )
        return
    is_rated, rows = trials["confidence"].notna(), {}
    rated = {label for own in analysis.predicted.values() for label in own.loc[is_rated[own.index], FITTED_AS]}
    for condition, fits in by_condition(analysis.leading[analysis.leading["condition"].isin(rated)]).items():
        (model,) = analysis.results.models(fits["model"].unique())
        if model.has_confidence:
            rows[f"{titled(condition)}, {model}"] = human_signatures(fits, trials)
        else:
            document.left_out.append(f"The signatures ({condition}) are left out: {model} predicts no confidence.")
    if not rows:
        return
    caption = (
        "Signatures of confidence, pooled over participants: data ± SEM, over predictions made from choices alone."
    )
    document.figure("signatures", caption, figures.signatures, rows)
    if missing := int((~is_rated).sum()):
        document.left_out.append(f"The signatures leave out {counted(missing, 'trial')} with no rating.")
