import pytest

from experiment import init_study
from participants import InputError, Study, read_settings
from stimuli import Settings


def test_a_new_study_has_the_papers_values_and_its_own_seed(tmp_path):
    first, second = (Study.create(tmp_path / name).settings() for name in "ab")
    published = init_study(tmp_path / "c", as_published=True).settings()
    assert list(published.differences(Settings())) == list(first.differences(second)) == ["study.seed"]
    assert list(first.differences(published)) == ["study.seed", "threshold.method", "threshold.trials"]
    assert first.texts == Settings().texts
    with pytest.raises(InputError, match="not empty"):
        Study.create(tmp_path / "a")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_settings_as_notepad_saves_them(tmp_path, encoding):
    text = "[Study]\r\nName = 'Mémoire'\r\nconditions = [' Line ']\r\nbackup_folder = 'D:\\backup'\r\n"
    (tmp_path / "settings.toml").write_bytes(text.encode(encoding))
    general = read_settings(tmp_path).study
    assert (general.name, general.conditions, general.backup_folder) == ("Mémoire", ("line",), "D:\\backup")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[timing]\ndelay_sm = 1", r"no setting timing\.delay_sm.*Did you mean timing\.delay_ms"),
        ("[main]\ndelay_ms = 900", r"Did you mean timing\.delay_ms"),
        ("[timing]\ndelay_ms = 1.0", r"timing\.delay_ms is '1.0'.*default is 1000"),
        ("[stimuli]\nradius_deg = 7,5", "line 2.*decimal point"),
        ("[stimuli]\nset_sizes = [12]", "could overlap"),
        ("[keys]\nchange = 'K'", "same key"),
        ('[study]\nbackup_folder = "D:\\backup"', "single quotes"),
        ("[study]\nenrolment = ['name']", "must not identify"),
    ],
)
def test_a_bad_setting_is_named_with_its_remedy(tmp_path, text, message):
    (tmp_path / "settings.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_settings(tmp_path)


def test_a_newer_format_is_refused(tmp_path):
    Study.create(tmp_path)
    (tmp_path / "sourcedata" / "format.json").write_text('{"format": 4}')
    with pytest.raises(InputError, match="Upgrade"):
        Study(tmp_path)
