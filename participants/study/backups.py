"""Verified copies of a study in its backup folder, and erasure that reaches them."""

import contextlib
import re
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from participants.computer import computer_name
from participants.errors import InputError, describe
from participants.files import read_bytes, read_json, short_hash, write_json, write_whole
from participants.study.corrections import carry_out_erasures, erase_here
from participants.study.folder import FORMAT_FILE, Study
from participants.study.merging import transfer
from participants.study.person import Person, erased_ids, load_people
from participants.study.records import read_records, record_files
from participants.study.results_inside import other_files_of
from participants.study.run_versions import have_equal_values

BACKUP_FAILED = "NOT BACKED UP."
_RECEIPT = ".backup-receipt.json"


def backup_root(study: Study) -> Path | None:
    folder = study.settings().study.backup_folder
    return study.root / Path(folder).expanduser() if folder else None


def _own_backup(study: Study, root: Path) -> Path:
    """Each copy of a study has a backup of its own, so booths can share a drive without conflicts."""
    place = short_hash(f"{study.root.resolve()} {study.settings().study.seed}".encode())[:6]
    return root / re.sub(r"[^\w-]", "_", f"{study.root.resolve().name}-{computer_name()}-{place}")


def _inventory(study: Study, unchanged: Iterable[Person] = ()) -> dict[str, str]:
    """What a study holds, as 'who/what' -> a hash of its content."""
    held = {f"erasure of {record['participant']}/": "erased" for record in read_records(study.erasures)}
    folders = {"booth checks": study.booths}
    for person in load_people(study, unchanged):
        folders[person.id] = study.records_of(person.id)
        held |= {f"{person.id}/{run.id}": run.digest for run in person.all_runs if not run.problem}
    for who, folder in folders.items():
        held |= {f"{who}/{path.name}": short_hash(read_bytes(path)) for path in record_files(folder)}
    return held


def _find_resaved_runs(participants: list[Person], backup_participants: list[Person]) -> dict[str, str]:
    """Return the inventory entries of the runs whose backup has the same values in another format."""
    backup_runs = {(person.id, run.id): run for person in backup_participants for run in person.all_runs}
    entries = {}
    for person in participants:
        for run in person.all_runs:
            backup_run = backup_runs.get((person.id, run.id))
            if backup_run is None or backup_run.digest == run.digest or backup_run.description != run.description:
                continue
            if have_equal_values(run, backup_run):
                entries[f"{person.id}/{run.id}"] = run.digest
    return entries


def back_up(study: Study) -> Path:
    """Bring the backup up to date, read it back, and return where it is."""
    if (root := backup_root(study)) is None:
        raise InputError(f"This study has no backup folder. Set backup_folder in {study.settings_file}.")
    # Creating it could put the backup on this disk, under the mount point of an absent drive.
    if not root.is_dir():
        raise InputError(f"The backup folder {root} is not there. Plug in its drive, or create it.")
    if root.resolve().is_relative_to(study.root.resolve()):
        raise InputError(f"The backup folder {root} is inside the study. Choose one on another drive.")
    path, expected = _own_backup(study, root), _inventory(study, people := load_people(study))
    backup = Study(path) if (path / FORMAT_FILE).exists() else Study.lay_out(path, study.settings())
    for file in (
        study.settings_file,
        *study.root.glob("dataset_description.json"),
        *study.root.glob("README"),
        *study.root.glob("Start (*"),
    ):
        write_whole(path / file.name, read_bytes(file))
        with contextlib.suppress(OSError):  # launchers stay runnable, on drives that have permissions
            shutil.copymode(file, path / file.name)
    merged, read_back = transfer(study, people, backup, {}, all_or_nothing=False)
    # Another booth may have erased someone from this backup, of which this copy has not yet heard.
    erased = erased_ids(backup)
    found = {name: value for name, value in expected.items() if name.split("/")[0] in erased}
    found |= _inventory(backup, read_back)
    found |= _find_resaved_runs(people, read_back)
    roots = sorted({str(root), *_receipt(study).get("roots", ())})
    write_json(study.root / _RECEIPT, {"backup": str(path), "roots": roots, "holds": found})
    for earlier in roots:
        _erase_from_other_backups(study, Path(earlier))
    # A run that is being recorded has grown since `expected`, so either state of it will do.
    current = _inventory(study) if expected.items() - found.items() else expected
    bad = [name for name in expected if found.get(name, "") not in (expected[name], current.get(name))]
    if bad or merged.conflicts:
        if merged.has_id_conflict:  # the remedies for a merge of two booths do not apply to a backup
            cause = "It has other ids than this study, as after a merge with --rename. Rename it and back up again."
        else:
            cause = next(iter(merged.conflicts), "") or (
                f"It does not match for {bad[0].split('/')[0]}. If it has trials that this study has lost, "
                "merge it into the study; if not, rename it and back up again."
            )
        raise InputError(f"The backup in {path} is incomplete. {cause}")
    return path


def _receipt(study: Study) -> dict[str, Any]:
    """What the last backup was seen to hold, and every folder that has had one."""
    return read_json(study.root / _RECEIPT) if (study.root / _RECEIPT).exists() else {}


def _erase_from_other_backups(study: Study, root: Path) -> None:
    erasures = {record["enrolment"]: record for record in read_records(study.erasures)}
    for marker in root.glob(f"*/{FORMAT_FILE.as_posix()}") if erasures else ():
        other = Study(marker.parent.parent)
        for enrolment, record in erasures.items():
            for file in other.records.glob(f"sub-*/*_enrolment_{enrolment}.json"):
                erase_here(other, file.parent.name.removeprefix("sub-"), reason=record["reason"], by=record["by"])
        carry_out_erasures(other)


def try_back_up(study: Study) -> str:
    """Back up if the study has a backup folder, and say how it went. Never raises for a missing drive."""
    try:
        return f"Backed up to {back_up(study)}." if backup_root(study) else ""
    except (InputError, OSError) as error:
        return f"{BACKUP_FAILED} {describe(error)} Then back up from the launcher, or with wm-experiment backup."


def not_backed_up(study: Study) -> list[str]:
    """The participants, and other things, of which the last verified backup lacks something."""
    root, receipt = backup_root(study), _receipt(study)
    held: dict[str, str] = {}
    if root and receipt.get("backup") == str(path := _own_backup(study, root)):
        held = {} if root.is_dir() and not path.is_dir() else receipt["holds"]
    return sorted({name.split("/")[0] for name, _ in _inventory(study).items() - held.items()})


def erase(study: Study, participant: str, *, reason: str, by: str) -> str:
    """Delete all of someone's data, here and in the backups. Merging never brings it back.

    Returns an account of what was done and what is left: an absent drive is cleared by the next backup.
    """
    cleared = erase_here(study, participant, reason=reason, by=by)
    lines = [f"{participant} is erased from this copy."]
    lines += [f"Deleted the results in {folder}. Make them again." for folder in cleared]
    roots = _receipt(study).get("roots", ())
    try:
        if backup_root(study):
            lines.append(f"The backup in {back_up(study)} is up to date.")
        else:  # a backup would have reached these
            for root in roots:
                _erase_from_other_backups(study, Path(root))
    except (InputError, OSError) as error:
        lines.append(
            f"The erasure is NOT FINISHED: a backup may still hold {participant}. {describe(error)} "
            "Then run wm-experiment backup."
        )
    lines += [
        f"The erasure is NOT FINISHED: the earlier backup folder {root} is not there, and may still hold "
        f"{participant}. Plug in its drive, and erase them again."
        for root in roots
        if not Path(root).is_dir() and root != str(backup_root(study))
    ]
    lines += [
        f"The erasure is NOT FINISHED: {path} seems to hold {participant} too. It is yours, so delete it yourself."
        for path in other_files_of(study, participant)
    ]
    return "\n".join(lines)
