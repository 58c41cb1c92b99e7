"""The wm-experiment command. Each subcommand imports what it needs, so that --help is instant."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from modeling.cli.application import new_app, run_app
from modeling.cli.arguments import pairs
from modeling.cli.console import say
from participants.errors import InputError

app = new_app("Run a study of change detection, or of memory for order, on a lab PC.")

_TASKS = "change for change detection, or recency for the rats' task."
Folder = Annotated[Path, Argument(metavar="STUDY", help="The study folder.", show_default=False)]
Participant = Annotated[str, Argument(metavar="ID", help="The participant.", show_default=False)]
Reason = Annotated[str, Option(help="Why. It stays in the study folder, and is in no report.")]
By = Annotated[str, Option(help="Who makes this correction.")]


@app.command()
def demo(
    study: Annotated[
        Path | None, Argument(help="A study whose settings and texts to show.", show_default=False)
    ] = None,
    task: Annotated[str | None, Option(help=_TASKS)] = None,
) -> None:
    """Try the task for a minute or two, at its real speed. Nothing is recorded."""
    from experiment import demonstration

    say(demonstration.demo(study, task=task))


@app.command()
def init(
    study: Folder,
    task: Annotated[str, Option(help=_TASKS)] = "change",
    as_published: Annotated[bool, Option("--as-published", help="With the paper's threshold test too.")] = False,
) -> None:
    """Make a study folder. By default it has the paper's settings, and an adaptive threshold test."""
    from experiment.launcher import init_study

    made = init_study(study, task=task, as_published=as_published)
    say(f'Made {made.root}. Read {made.settings_file}, then on each booth run: wm-experiment check "{made.root}"')


@app.command()
def check(
    study: Folder,
    booth: Annotated[
        str | None, Option(help="A name for this booth. Without it, a dialog asks for everything.")
    ] = None,
    distance: Annotated[float | None, Option(help="From the eyes to the screen, in cm.")] = None,
    refresh: Annotated[float | None, Option(help="The refresh rate that the screen is set to, in Hz.")] = None,
    resolution: Annotated[str | None, Option(help="The screen's native resolution, such as 1920x1080.")] = None,
    screen: Annotated[int, Option(min=1, help="Which of this computer's screens.")] = 1,
    background_luminance: Annotated[float | None, Option(help="As measured, in cd/m2.")] = None,
    stimulus_luminance: Annotated[float | None, Option(help="As measured, in cd/m2.")] = None,
) -> None:
    """Set up this booth: screen size, distance, refresh, markers, keys and sample stimuli."""
    from experiment.booth import booth_here
    from experiment.booth_check import check_booth, parse_resolution
    from experiment.dialogs import check_by_dialog
    from participants.study.folder import Study

    if booth is None and distance is None and refresh is None and resolution is None:
        say(check_by_dialog(Study(study)))
    elif booth is None or distance is None or refresh is None or resolution is None:
        raise InputError("Give --booth, --distance, --refresh and --resolution together, or none for a dialog.")
    else:
        measured = {"background": background_luminance, "stimulus": stimulus_luminance}
        result = check_booth(
            study,
            booth,
            distance_cm=distance,
            refresh_hz=refresh,
            resolution=parse_resolution(resolution),
            screen=screen - 1,
            luminance_cd_m2={name: value for name, value in measured.items() if value is not None},
        )
        say(result.verdict)
    try:
        booth_here(Study(study))
    except InputError:
        raise typer.Exit(1) from None


@app.command()
def run(
    study: Folder,
    participant: Annotated[str | None, Option(metavar="ID", help="Without it, a dialog asks.")] = None,
    new: Annotated[bool, Option("--new", help="Enrol this id.")] = False,
    detail: Annotated[list[str] | None, Option(metavar="NAME=VALUE", help="At enrolment, such as age=24.")] = None,
    first_condition: Annotated[str | None, Option(help="At enrolment, in place of counterbalancing.")] = None,
    experimenter: Annotated[str, Option(help="Who runs this visit.")] = "",
    note: Annotated[str, Option(help="A free note on this visit.")] = "",
    booth: Annotated[str | None, Option(help="Only where this computer has several.")] = None,
    yes: Annotated[bool, Option("--yes", help="Do not ask whether this is the right person.")] = False,
    autopilot: Annotated[bool, Option("--autopilot", help="A model observer does the whole protocol.")] = False,
) -> None:
    """Run a participant's next visit."""
    from experiment.booth import booth_here
    from experiment.devices.window import require_psychopy
    from experiment.dialogs import launch
    from experiment.running import briefing, check_can_continue, run_visit
    from participants.study.folder import Study
    from participants.study.person import load_people, load_person

    require_psychopy()
    if participant is None and not autopilot:
        launch(study, booth)
        return
    opened = Study(study)
    if participant is None:
        simulated = [person for person in load_people(opened) if person.simulated]
        participant = next((person.id for person in simulated if person.is_due), f"auto{len(simulated) + 1:02d}")
    if not (new or autopilot):
        here = booth_here(opened, booth)
        try:
            person = load_person(opened, participant)
        except InputError as error:
            raise InputError(f"{error} To enrol someone, add --new.") from None
        check_can_continue(person, opened.settings())
        say(briefing(person, here))
        if not yes:
            typer.confirm("Is this the right person?", abort=True)
    outcome = run_visit(
        opened,
        participant,
        new=new,
        details=pairs(detail, "age=24"),
        first_condition=first_condition,
        experimenter=experimenter,
        note=note,
        booth=booth,
        autopilot=autopilot,
    )
    say(str(outcome))


@app.command()
def status(study: Folder) -> None:
    """Show each person's progress and visits, any bad runs, and what is not backed up."""
    from experiment.status import print_status
    from participants.study.folder import Study

    print_status(Study(study))


@app.command()
def correct(
    study: Folder,
    participant: Participant,
    kind: Annotated[
        str, Argument(metavar="KIND", help="void, restore, pilot, exclude, withdraw, reinstate, retry or amend.")
    ],
    reason: Reason,
    by: By,
    run: Annotated[str | None, Option(help="The run to void or restore. Leave it out to list them.")] = None,
    trials: Annotated[str | None, Option(metavar="FIRST-LAST", help="Only these trials of that run.")] = None,
    detail: Annotated[list[str] | None, Option(metavar="NAME=VALUE", help="To amend, such as age=24.")] = None,
) -> None:
    """Void or restore trials, change where someone stands, grant a threshold try, or amend a detail."""
    from participants.study import corrections
    from participants.study.folder import Study

    person = corrections.correct(
        Study(study), participant, kind, reason=reason, by=by, run=run, trials=trials, details=pairs(detail, "age=24")
    )
    say(f"The correction is recorded. {person.id}: {person.whats_next}.")


@app.command()
def erase(
    study: Folder,
    participant: Participant,
    reason: Reason,
    by: By,
    confirm: Annotated[str | None, Option(metavar="ID", help="The id again, in place of being asked.")] = None,
) -> None:
    """Delete all data of someone who has withdrawn consent, from the backup too."""
    from participants.study import backups
    from participants.study.folder import Study
    from participants.study.person import erased_ids, load_person

    if participant not in erased_ids(Study(study)):
        say(load_person(Study(study), participant).introduction)
    if (confirm or typer.prompt("This cannot be undone. Type the id again")) != participant:
        raise InputError("The two ids differ. Nothing was erased.")
    say(backups.erase(Study(study), participant, reason=reason, by=by))
    say("Merge this copy into every other one, and delete any exports, and any results outside the study folder.")


@app.command()
def merge(
    copy: Annotated[Path, Argument(help="Another booth's copy of the study. It is not changed.")],
    into: Annotated[Path, Option(metavar="STUDY", help="The study that gains its data.")],
    rename: Annotated[list[str] | None, Option(metavar="ID=NEWID", help="Where two people got one id.")] = None,
) -> None:
    """Add another copy's participants, trials and corrections to a study. Safe to repeat."""
    from participants.study import merging
    from participants.study.folder import Study

    added = merging.merge(Study(copy), Study(into), rename=pairs(rename, "007=107"))
    say(f"Added {len(added.people)} people, {added.trials} trials and {added.records} records.")
    for warning in added.warnings:
        say(warning, "red")
    if added.renamed:
        say("Now replace the other booth's folder with a copy of this one, so that both use the new id.", "yellow")
    if added.erased:
        say(f"Erased, as in the copy: {', '.join(added.erased)}. Run wm-experiment backup to erase them there too.")


@app.command()
def backup(study: Folder) -> None:
    """Bring the backup up to date now, and verify it."""
    from participants.study.backups import back_up
    from participants.study.folder import Study

    say(f"Backed up to {back_up(Study(study))}.")


def main() -> None:
    run_app(app)
