"""What `recover` and `plan` take from their options --fits and --study, and the sentence that says so."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from modeling.checks.planning import designs_of
from modeling.core.catalogue import Models, chosen_models, models_of, reference_model
from modeling.core.model import Model
from modeling.core.settings import FitSettings
from modeling.results.fits_file import read_fits
from modeling.results.folder import Results, results_behind
from participants.errors import InputError
from participants.study.settings_file import read_settings
from stimuli.change.settings import Settings


@dataclass(frozen=True)
class Source:
    fits: pd.DataFrame | None
    shown: pd.DataFrame | None  # None where trials are drawn
    fit_settings: FitSettings | None
    study: Settings | None
    results: Results | None = None
    designs: Sequence[object] = ()

    @classmethod
    def read(cls, fits: str | Path | None, study: str | Path | None, designs: Sequence[object] = ()) -> "Source":
        """A study or design that is named is what is asked about, so its trials are drawn even with `fits`."""
        if study and designs:
            raise InputError("Give a study or a design, but not both.")
        settings = read_settings(study) if study else None
        if settings is not None and not isinstance(settings, Settings):
            raise InputError(f"{study} is not a study of change detection, whose designs alone can be simulated here.")
        if fits and (results := results_behind(fits)):
            return cls(
                results.fits, None if study or designs else results.trials, results.settings, settings, results, designs
            )
        return cls(read_fits(fits) if fits else None, None, None, settings, None, designs)

    def models(self, asked: Models) -> Sequence[Model]:
        """Those `asked` for, with any options that they were fitted with. By default, all that were fitted."""
        if self.fits is None:
            return chosen_models(asked, self.designs or (designs_of(self.study) if self.study else ()))
        chosen = chosen_models(
            asked or list(models_of(self.fits, all_needed=True)),
            reference_model().task.designs_in(self.fits) if asked else (),
        )
        as_fitted = {model.name: model for model in self.results.models(map(str, chosen))} if self.results else {}
        return [as_fitted.get(model.name, model) for model in chosen]

    def __str__(self) -> str:
        if self.shown is not None:
            said = "Each simulated participant has a fitted participant's parameters, and sees that person's trials."
            vary = self.fit_settings.vary if self.fit_settings else ()
            return f"{said} Every model follows {'; '.join(vary)}." if vary else said
        parameters = "plausible ranges" if self.fits is None else "the fits"
        if self.designs:
            described = "; or ".join(dict.fromkeys(map(str, self.designs)))
            return f"Parameters come from {parameters}. Trials are drawn with {described}."
        why = ", because a table of fits does not hold its own" if self.fits is not None and not self.study else ""
        design = (
            "from the study's settings"
            if self.study
            else "as in the paper"
            if self.fits is None
            else "in the design of the fits"
        )
        return f"Parameters come from {parameters}. Trials are drawn {design}{why}."
