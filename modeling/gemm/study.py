"""What the sections of a memory study's report share."""

from typing import Any

from modeling.gemm.fitting import failed_subjects
from modeling.memory.recall import GEMM
from modeling.report import figures
from modeling.report.document import Document, file_stem
from modeling.results.folder import Results
from participants.errors import InputError


class MemoryStudy:
    """The fits and trials of the subjects for whom no fit failed."""

    def __init__(self, results: Results) -> None:
        self.failed, self.record, self.settings = failed_subjects(results.fits), results.record, results.settings
        self.fits, self.trials = (own[~own["subject"].isin(self.failed)] for own in (results.fits, results.trials))
        if self.fits.empty:
            raise InputError("Every subject has a failed fit, so there is nothing to report. See fits.csv.")
        self.subjects = {str(name): own for name, own in self.trials.groupby("subject")}
        self.gemm = {row["subject"]: row for row in self.fits.to_dict("records") if row["model"] == GEMM.name}
        self.has_bets = "bet" in self.trials and self.trials["bet"].notna().any()


def add_figure_of_each(
    document: Document, name: str, caption: str, drawers: dict[str, list[Any]], columns: int
) -> None:
    """`drawers` has each subject's panels. All but the first subject's are folded."""
    for number, (subject, panels) in enumerate(drawers.items(), 1):
        stem = f"{name}_{file_stem(number, subject)}"
        document.figure(
            stem, f"{subject}: {caption}", figures.panels, panels, columns, f"Subject {subject}", folded=number > 1
        )
