"""What a participant is told, and what is noticed of them."""

from datetime import timedelta

import numpy as np
import pytest

from experiment.booth import save_booth
from experiment.status import status_page
from experiment.tasks.change.adaptive import AdaptiveTest
from participants import InputError, Study, correct, merge, read_trials, study_status, study_visits
from participants.study import records
from participants.study.concerns import Watch, concerns_of
from participants.study.person import load_person
from stimuli import Settings
from stimuli.tasks import new_settings
from tests.helpers import BOOTH, Crash, StandIn, bids_errors, make_study, run, snapshot, visit

WHY = {"reason": "why", "by": "RA"}
ONE_PART = {"study": {"conditions": ["ellipse"]}, "stimuli": {"reliabilities": 1}, "practice": {"trials": 0}}


def pages_of(study, participant="1", stand_in=None, **options):
    visit(study, participant, stand_in := stand_in or StandIn(study.settings()), **options)
    return stand_in.pages


def test_reversed_keys_call_the_experimenter_and_can_be_voided(tmp_path):
    study = make_study(tmp_path / "study", **ONE_PART, main={"trials": 150, "block_trials": 150})
    seen = StandIn(study.settings(), reversed_in=range(61, 81))
    outcome = visit(study, "1", seen)
    call = seen.pages.index(study.settings().texts.call)
    assert seen.pages[call + 1] == seen.pages[0]
    (concern,) = (own for own in outcome.concerns if own.kind != "dropped_frames")
    first, last = map(int, concern.text.rpartition(" ")[2].split("-"))
    assert 55 <= first <= 65
    assert 72 <= last <= 80
    assert str(concern) in str(outcome)
    assert concern.text in " ".join(run("experiment", "status", study.root).split())

    before = snapshot(study.trials_of("1"))
    arguments = ("--run", concern.run.name, "--trials", f"{first}-{last}", "--reason", "reversed", "--by", "RA")
    run("experiment", "correct", study.root, "1", "void", *arguments)
    person = load_person(study, "1")
    assert person.owed(person.next_part) == list(range(first, last + 1))
    assert "reversed" not in [own.kind for own in concerns_of(person)]
    assert snapshot(study.trials_of("1")) == before
    visit(study, "1")
    with pytest.warns(UserWarning, match=f"{last - first + 1} voided main trials"):
        assert sorted(read_trials(study.root)["trial"]) == list(range(1, 151))
    with pytest.raises(InputError, match="recorded twice"):
        correct(study, "1", "restore", run=concern.run.name, **WHY)


@pytest.mark.parametrize(
    ("trials", "problem"), [("30-50", "has trials 1 to 40"), ("9-2", "not a range"), ("x", "41-80")]
)
def test_a_bad_range_is_refused(tmp_path, trials, problem):
    name = visit(study := make_study(tmp_path, **ONE_PART), "1").person.runs[0].name
    with pytest.raises(InputError, match=problem):
        correct(study, "1", "void", run=name, trials=trials, **WHY)


def test_a_reversed_threshold_test_is_begun_again_and_excludes_nobody(tmp_path):
    study = make_study(tmp_path, threshold={"method": "adaptive", "trials": 100})
    person = visit(study, "1", StandIn(study.settings(), reversed_in=range(1, 22))).person
    assert (person.status, len(person.voided), list(person.thresholds("ellipse"))) == ("finished", 1, [1])


def test_guessing_calls_the_experimenter_and_good_answers_do_not(tmp_path):
    study = make_study(tmp_path, **ONE_PART, main={"trials": 400, "block_trials": 100})
    call = study.settings().texts.call
    assert call in pages_of(study, "1", StandIn(study.settings(), blind=True))
    assert "look like guesses" in study_status(study)["concerns"][0]
    pages = pages_of(study, "2")
    assert (call in pages, study_status(study)["concerns"][1]) == (False, "")
    assert sum("Take a break" in page and "Press J if a shape turned" in page for page in pages) == 2 * 3


@pytest.mark.long
def test_none_of_the_papers_people_would_have_been_interrupted(shared):
    with pytest.warns(UserWarning, match="repeat"):
        trials = read_trials(shared / "yoo2021")
    for _, own in trials.groupby(["participant", "condition"]):
        watch = Watch(Settings(), "main")
        assert not any(map(watch.lapse_after, own[["change_deg", "ecc1", "response"]].to_dict("records")))


@pytest.mark.parametrize(("top", "fails"), [(0.9, False), (0.68, False), (0.5, True)])
def test_the_adaptive_test_finds_the_threshold_or_fails_a_guesser(top, fails):
    def accuracy(eccentricity):
        return 0.5 + (top - 0.5) * ((eccentricity - 0.3) / 0.6) ** 2

    test, rng = AdaptiveTest(new_settings(0)), np.random.default_rng(0)
    for _ in range(3000):
        test.add(shown := test.next_eccentricity(), rng.random() < accuracy(shown))
    verdict = test.verdict()
    assert bool(verdict.failure) == fails
    assert fails or accuracy(verdict.eccentricity) == pytest.approx(min(0.65, 0.5 + 0.75 * (top - 0.5)), abs=0.025)


def test_an_adaptive_test_goes_on_after_a_crash_where_it_was(tmp_path):
    study = make_study(tmp_path, threshold={"method": "adaptive", "trials": 60})
    with pytest.raises(Crash):
        visit(study, "1", before := StandIn(study.settings(), crash_at=40))
    visit(study, "1", after := StandIn(study.settings()))
    assert after.shown[0][0].eccentricity[0, 0] == before.shown[-1][0].eccentricity[0, 0]
    assert before.shown[4][0].eccentricity[0, 0] != before.shown[-1][0].eccentricity[0, 0]
    assert status_page(study).count("<img") == 2


def test_fixed_typed_and_screened_first(tmp_path):
    def parts(name, details=None, **threshold):
        person = visit(make_study(tmp_path / name, threshold=threshold), "1", details=details).person
        return [str(run.part) for run in person.runs[1:]], [person.low_eccentricity(own) for own in person.order]

    main = ["ellipse main", "line main"]
    assert parts("a", method="fixed", fixed_eccentricity=0.7) == (main, [0.7, 0.7])
    assert parts("b", {"low_ellipse": "0,6", "low_line": ".75"}, method="typed") == (main, [0.6, 0.75])
    assert parts("c", screen_first=True)[0] == ["ellipse threshold", "line threshold", *main]
    with pytest.raises(InputError, match="low_line"):
        parts("d", {"low_ellipse": "0.6"}, method="typed")


def test_an_excluded_participant_sees_what_one_who_finished_sees(tmp_path):
    study = make_study(tmp_path, threshold={"trials": 100}, texts={"debrief": "Why we asked."})
    outcome = visit(study, "1", seen := StandIn(study.settings(), blind=True))
    assert outcome.person.status == "excluded"
    assert seen.pages[-2:] == pages_of(study, "2")[-2:] == ["Why we asked.", study.settings().texts.study_over]
    assert not any(word in " ".join([*seen.pages, str(outcome).splitlines()[1]]) for word in ("exclu", "fail"))


@pytest.mark.parametrize("cut_off_by", ["escape", "crash"])
def test_a_debriefing_that_was_cut_off_is_due_until_it_is_shown(tmp_path, cut_off_by):
    class Crashing(StandIn):
        def page(self, page):
            if page.text == "Why we asked.":
                raise Crash

    study = make_study(tmp_path, **ONE_PART, texts={"debrief": "Why we asked."})
    if cut_off_by == "escape":
        assert "the debriefing" in str(visit(study, "1", StandIn(study.settings(), escape_at=40)))
    else:
        with pytest.raises(Crash):
            visit(study, "1", Crashing(study.settings()))
    assert len(read_trials(study.root)) == 40
    outcome = visit(study, "1", seen := StandIn(study.settings()))
    assert (seen.pages, seen.shown) == (["Why we asked.", study.settings().texts.study_over], [])
    assert "no more visits are due" in str(outcome)
    with pytest.raises(InputError, match="nothing to run"):
        visit(study, "1")


def test_each_sentence_is_said_only_where_it_is_true(tmp_path):
    def said(name, first="line", **sections):
        return pages_of(make_study(tmp_path / name, **sections), first_condition=first)

    usual = said("a")
    assert ["stays the same" in page for page in usual if "Keep your eyes" in page] == [False, True]
    assert ("rounder" in usual[0], "get faster" in usual[1]) == (True, False)  # four trials are all of one speed
    assert "get faster" in said("b", practice={"step_trials": 2})[1]
    assert "rounder" not in "".join(said("c", stimuli={"reliabilities": 1}))


def test_counterbalanced_keys_are_told_and_scored_as_they_were_given(tmp_path):
    study = make_study(tmp_path, keys={"counterbalance": True}, threshold={"method": "fixed"})
    told = ["Press K if one turned" in pages_of(study, name)[0] for name in "1234"]
    people = [load_person(study, name) for name in "1234"]
    assert told == [person.keys_swapped for person in people]
    assert len({(person.order[0], person.keys_swapped) for person in people}) == 4
    for person in people:
        table = person.runs[-1].table()
        assert [key == "jk"[person.keys_swapped] for key in table.cells["key"]] == list(table.numbers("response"))


def test_two_buttons_give_the_ratings_that_four_would(tmp_path):
    def ratings(two):
        study = make_study(tmp_path / str(two), **ONE_PART, keys={"two_buttons": two}, main={"confidence_rating": True})
        visit(study, "1")
        return read_trials(study.root)["confidence"].tolist()

    assert ratings(True) == ratings(False)
    assert set(read_trials(tmp_path / "True")["confidence"]) == {1, 2, 3, 4}


def test_consent_comes_once_and_a_refusal_records_nothing(tmp_path):
    study = make_study(tmp_path, texts={"consent": ["About {braces}.", "Agreed?"]})
    refusing = StandIn(study.settings())
    refusing.planned.extend(["space", "n"])
    with pytest.raises(InputError, match="did not agree"):
        visit(study, "1", refusing)
    assert study.participant_ids() == []
    assert pages_of(study, "1", StandIn(study.settings(), escape_at=1))[0] == "About {braces}."
    assert "Agreed?" not in pages_of(study)
    assert [record["pages"][1] for record in load_person(study, "1").records_of("consent")] == ["Agreed?"]


def test_a_mistyped_detail_is_amended(tmp_path):
    visit(study := make_study(tmp_path), "1", details={"age": "42", "sex": "male"})
    run("experiment", "correct", study.root, "1", "amend", "--detail", "age=24", "--reason", "typo", "--by", "RA")
    assert load_person(study, "1").details == {"age": "24", "sex": "male"}
    assert "sub-1\t24\tmale" in (study.root / "participants.tsv").read_text()
    with pytest.raises(InputError, match="whole years"):
        correct(study, "1", "amend", details={"age": "old"}, **WHY)


def test_visits_give_their_dates_and_minutes_without_the_wait_after_a_stop(tmp_path, monkeypatch):
    study, start, sittings = make_study(tmp_path), records.now().replace(hour=9), []
    for hours, trials in ((0, 30), (2, 50), (24, None)):
        sittings.append(seen := StandIn(study.settings(), escape_at=trials))
        monkeypatch.setattr(records, "now", lambda h=hours, s=seen: start + timedelta(hours=h, seconds=s.time))
        visit(study, "1", seen)
    visits = study_visits(study)
    assert list(visits["date"]) == [f"{start + timedelta(days=day):%Y-%m-%d}" for day in (0, 1)]
    assert list(60 * visits["minutes"]) == pytest.approx([sittings[0].time + sittings[1].time, sittings[2].time], abs=3)


def test_a_released_study_goes_on_with_its_own_protocol_and_merges_with_an_untouched_copy(released):
    a, b = Study(released / "booth-a"), Study(released / "booth-b")
    untouched, begun = snapshot(b.root), snapshot(a.trials_of("01"))
    save_booth(a, BOOTH)
    pages = pages_of(a, "01")
    person = load_person(a, "01")
    assert (person.status, person.runs[2].places[0]) == ("finished", 17)
    assert "gain" in person.thresholds("line")[1]  # of the published test's curve
    assert begun.items() <= snapshot(a.trials_of("01")).items()
    assert any(page.endswith("Jetzt kommen Linien.\nSome ellipses are rounder than others.") for page in pages)

    assert merge(b, a).people == ["02"]
    assert snapshot(b.root) == untouched
    assert visit(a, "02").person.status == "finished"
    assert merge(a, b).people == ["01"]
    assert len(read_trials(a.root)) == len(read_trials(b.root)) == 160
    assert bids_errors(a.root) == bids_errors(b.root) == []
