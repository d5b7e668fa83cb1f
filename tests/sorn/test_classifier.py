import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_digits, load_iris

from everlearn import EverlearnError, EverlearnWarning, Model, SORNClassifier, limits
from tests.synthetic import blobs

X, Y = blobs()
TEST_X, TEST_Y = blobs(seed=1)
scalings = st.sampled_from(["unit", "standard", "none"])
histories = st.lists(
    st.sampled_from(["learn", "correct", "forget", "rename", "merge", "shrink", "solve", "pool"]),
    max_size=8,
)


def learned(**settings):
    return SORNClassifier(**{"max_resonators": 40, **settings}).partial_fit(X, Y)


@pytest.mark.parametrize("scaling", ["unit", "standard", "none"])
def test_classes_in_turn_are_all_kept_within_the_budget(scaling):
    classifier = learned(scaling=scaling)
    assert (classifier.n_resonators_, classifier.n_samples_seen_) == (40, 200)
    assert classifier.score(TEST_X, TEST_Y) == classifier.consolidate().score(TEST_X, TEST_Y) == 1


def test_the_consolidated_readout_serves_only_while_current():
    classifier = learned()
    assert classifier.readout_ == "vote"
    assert classifier.consolidate().readout_ == "consolidated"
    assert classifier.set_params(readout="vote").readout_ == "vote"
    assert classifier.set_params(readout="auto").partial_fit(X[:1], [9]).readout_ == "vote"


@given(scalings, st.integers(1, 70), st.sampled_from([None, 60]), st.booleans())
def test_batches_reads_and_saves_change_no_answer(tmp_path, scaling, batch, half_life, saves):
    settings = {"max_resonators": 25, "scaling": scaling, "half_life": half_life}
    x, y = blobs(each=25, noise=1.2)
    whole, parts = SORNClassifier(**settings).partial_fit(x, y), SORNClassifier(**settings)
    for start in range(0, len(x), batch):
        parts.partial_fit(x[start : start + batch], y[start : start + batch]).assess(x[:2])
        if saves:
            parts.save(tmp_path / "m")
            parts = SORNClassifier.load(tmp_path / "m")
    np.testing.assert_allclose(parts.predict_proba(TEST_X), whole.predict_proba(TEST_X), atol=0.01)


@given(histories, scalings)
def test_any_history_leaves_a_sound_model_that_saves(tmp_path, steps, scaling):
    classifier = learned(scaling=scaling)
    for number, step in enumerate(steps):
        x, y = blobs(each=5, seed=number + 2)
        first, *others = classifier.classes_
        match step:
            case "learn":
                classifier.partial_fit(x, y + number % 3)
            case "correct":
                classifier.correct(X[:2], [1, 2])
            case "forget" if others:
                classifier.forget(first)
            case "rename":
                classifier.rename(first, 3)
            case "merge":
                classifier.merge(SORNClassifier(scaling=scaling).fit(x, y))
            case "shrink":
                classifier.set_params(max_resonators=12)
            case "pool":
                classifier.partial_fit(x)
            case "solve":
                classifier.consolidate()
    assert classifier.n_resonators_ <= classifier.max_resonators
    assert all(summary.resonators for summary in classifier.summarise_classes())
    probabilities = classifier.predict_proba(TEST_X)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert (classifier.classes_[probabilities.argmax(axis=1)] == classifier.predict(TEST_X)).all()
    classifier.save(tmp_path / "m")
    loaded = SORNClassifier.load(tmp_path / "m")
    assert loaded.get_params() == classifier.get_params()
    np.testing.assert_allclose(loaded.predict_proba(TEST_X), probabilities, atol=1e-6)


@pytest.mark.parametrize(
    ("labels", "classes"),
    [(["007", "NA", "7"], ["007", "7", "NA"]), ([3.0, -1, 2**40], [-1, 3, 2**40])],
)
def test_labels_come_back_as_they_went_in(labels, classes):
    classifier = SORNClassifier().fit(np.eye(3), labels)
    assert classifier.classes_.tolist() == classes
    assert classifier.predict(np.eye(3)).tolist() == labels


@pytest.mark.parametrize(
    "rows", [np.zeros((3, 4)), np.ones((50, 4)), np.ones((1, 4)), np.ones((2, 1))]
)
@pytest.mark.parametrize("scaling", ["unit", "standard", "none"])
def test_zeros_repeats_and_a_single_class_work(rows, scaling):
    classifier = SORNClassifier(scaling=scaling).fit(rows, ["only"] * len(rows))
    assert classifier.n_resonators_ == 1
    assert classifier.predict_proba(rows + 1).tolist() == [[1.0]] * len(rows)
    assert not classifier.is_unknown(rows).any()


@pytest.mark.parametrize(
    ("x", "y", "cause"),
    [
        (np.vstack([X[:3], X[3] * np.nan]), [7] * 4, "NaN or infinity, first in row 3"),
        (np.vstack([X[:3], X[3] * np.inf]), [7] * 4, "NaN or infinity"),
        (X[:2, :5], [7, 7], "5 features"),
        (X[:0], [], "0 sample"),
        (X[:2], [7], "2 samples, but 1 labels"),
        (X[:2], [7, "seven"], "all strings or all integers"),
        (X[:2], [7, 0.5], "continuous"),
        (X[:2], [7, np.nan], "missing"),
        (X[:50], range(50), "50 classes need a resonator each"),
    ],
)
def test_a_bad_batch_teaches_nothing(x, y, cause):
    classifier = learned().consolidate()
    before = classifier.predict_proba(TEST_X)
    with pytest.raises(ValueError, match=cause):
        classifier.partial_fit(x, y)
    np.testing.assert_array_equal(classifier.predict_proba(TEST_X), before)


@pytest.mark.parametrize(
    "setting",
    [
        {"max_resonators": 0},
        {"false_unknown_rate": 1},
        {"scaling": "log"},
        {"readout": "best"},
        {"half_life": -3},
    ],
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(EverlearnError, match=next(iter(setting))):
        SORNClassifier(**setting).fit(X, Y)


def test_vectors_past_the_limit_are_refused():
    with pytest.raises(EverlearnError, match="limit is 8,192"):
        SORNClassifier().fit(np.ones((1, limits.MAX_WIDTH + 1)), [0])


def test_strangers_are_unknown_and_known_classes_mostly_are_not():
    classifier = SORNClassifier().partial_fit(X[Y < 3], Y[Y < 3])
    for _ in ("vote", "consolidated"):
        flagged = classifier.is_unknown(TEST_X)
        assert flagged[TEST_Y == 3].all()
        assert flagged[TEST_Y < 3].mean() < 0.15
        classifier.consolidate()
    assert not classifier.set_params(false_unknown_rate=0).is_unknown(TEST_X).any()


def test_explain_divides_the_decision_among_resonators():
    voters = learned().explain(TEST_X[-1])
    assert voters[0].label == 3
    assert sum(voter.share for voter in voters) == pytest.approx(1)
    assert all(voter.count >= 1 and voter.distance > 0 for voter in voters)


def test_correct_takes_back_a_wrong_label():
    classifier = learned().partial_fit(TEST_X[:1], [17]).correct(TEST_X[:1], [2])
    assert classifier.classes_.tolist() == [0, 1, 2, 3]
    assert classifier.n_samples_seen_ == 201
    assert classifier.predict(TEST_X[:1]) == classifier.consolidate().predict(TEST_X[:1]) == 2


def test_forget_and_rename():
    classifier = learned().forget(0).rename(1, 10).rename(2, 3)
    assert classifier.n_samples_seen_ == 150
    assert classifier.predict(TEST_X[50::50]).tolist() == [10, 3, 3]
    with pytest.raises(EverlearnError, match="no class 0"):
        classifier.forget(0)
    assert classifier.forget(3).forget(10).partial_fit(X[:1], ["new"]).predict(X[:1]) == "new"


@pytest.mark.parametrize("scaling", ["unit", "standard"])
def test_merge_keeps_the_first_budget_and_leaves_the_other_alone(scaling):
    first = SORNClassifier(20, scaling=scaling).fit(X[:100], Y[:100])
    other = SORNClassifier(scaling=scaling).fit(X[100:], Y[100:])
    assert first.merge(other).score(TEST_X, TEST_Y) == 1
    assert (first.n_resonators_, first.n_samples_seen_, other.n_resonators_) == (20, 200, 100)
    with pytest.warns(EverlearnWarning, match="counts twice"):
        first.merge(other)


@pytest.mark.parametrize(
    ("scaling", "x", "y", "cause"),
    [("none", X, Y, "scaling"), ("unit", X[:, :3], Y, "width"), ("unit", X, Y.astype(str), "all")],
)
def test_merge_refuses_another_kind_of_model(scaling, x, y, cause):
    with pytest.raises(EverlearnError, match=cause):
        learned().merge(SORNClassifier(scaling=scaling).fit(x, y))


def test_standard_scaling_copes_with_units_constants_and_magnitude():
    random = np.random.default_rng(0)
    y = random.integers(2, size=400)
    small = 0.001 * (1 + y + 0.1 * random.standard_normal(400))
    x = np.column_stack([small, 5e6 + 1e6 * random.standard_normal(400), np.full(400, 7.0)])
    assert SORNClassifier(50, scaling="standard").fit(x[:300], y[:300]).score(x[300:], y[300:]) == 1


def test_with_a_half_life_labels_can_swap_and_an_absent_class_stays():
    classifier = SORNClassifier(60, half_life=100).partial_fit(X, Y)
    x, y = blobs(each=150, seed=2)
    rows = np.random.default_rng(0).permutation(300)
    classifier.partial_fit(x[rows], 1 - y[rows])
    assert classifier.predict(TEST_X[::50]).tolist() == [1, 0, 2, 3]


def test_the_vote_serves_when_the_solve_would_be_too_large(monkeypatch):
    monkeypatch.setattr(limits, "MAX_SOLVED_WEIGHTS", 100)
    with pytest.warns(EverlearnWarning, match="40 resonators and 4 classes"):
        assert learned().consolidate().readout_ == "vote"


def test_summaries_point_at_wrong_labels():
    y = Y.copy()
    y[:3] = 2
    summaries = SORNClassifier().fit(X, y).summarise_classes()
    assert [(s.disputed, s.disputed_by) for s in summaries if s.disputed] == [(3, 0)]


@pytest.mark.parametrize("edit", [lambda model: model.forget(0), lambda model: model.rename(0, 1)])
def test_a_budget_that_was_too_small_holds_once_a_class_goes(tmp_path, edit):
    edit(learned().set_params(max_resonators=3)).save(tmp_path / "m")
    assert SORNClassifier.load(tmp_path / "m").n_resonators_ == 3


@pytest.mark.parametrize("scaling", ["standard", "none"])
@pytest.mark.parametrize("wild", [[-99999999] * 4, [5.1, 3.5, -99999999, 0.2], [1e11, 3, 1, 0]])
@pytest.mark.parametrize(("place", "label"), [(0, 9), (0, 1), (40, 0)])
def test_one_extreme_row_costs_nothing(scaling, wild, place, label):
    x, y = load_iris(return_X_y=True)
    clean = SORNClassifier(scaling=scaling).fit(x[::2], y[::2]).score(x[1::2], y[1::2])
    taught = np.insert(x[::2], place, wild, axis=0), np.insert(y[::2], place, label)
    classifier = SORNClassifier(scaling=scaling).partial_fit(*taught)
    assert classifier.score(x[1::2], y[1::2]) >= clean - 0.03
    assert classifier.consolidate().score(x[1::2], y[1::2]) >= clean - 0.03
    assert label != 9 or classifier.forget(9).consolidate().score(x[1::2], y[1::2]) == clean


def test_large_close_values_are_told_apart_whatever_came_first():
    x = np.append(0, 1.7e9 + np.arange(40.0))[:, None]
    classifier = SORNClassifier(scaling="standard").fit(x, y := np.arange(9, 50) // 10)
    assert classifier.score(x[1:] + 0.1, y[1:]) > 0.9


def counts(classifier):
    return np.array([summary.samples for summary in classifier.summarise_classes(compare=False)])


@pytest.mark.parametrize("scaling", ["unit", "standard"])
def test_correct_takes_back_samples_that_resonators_have_absorbed(tmp_path, scaling):
    x, y = load_digits(return_X_y=True)
    random = np.random.default_rng(0)
    wrong, taught = random.choice(1500, 100, replace=False), y[:1500].copy()
    taught[wrong] = (taught[wrong] + random.integers(1, 10, 100)) % 10
    SORNClassifier(200, scaling=scaling).fit(x[:1500], taught).save(tmp_path / "m")
    classifier = SORNClassifier.load(tmp_path / "m").correct(x[wrong], y[wrong])
    assert (
        abs(counts(classifier) - np.bincount(y[:1500])).sum() <= {"unit": 2, "standard": 8}[scaling]
    )

    for rows in (wrong, np.arange(1500, 1797)):  # nothing more, and nothing that was never taught
        expected = counts(classifier) + np.bincount(y[rows])
        assert abs(counts(classifier.correct(x[rows], y[rows])) - expected).sum() <= 2


def test_a_class_goes_when_corrections_take_all_that_it_had():
    classifier = SORNClassifier(5).partial_fit(X[:3], ["wrong"] * 3)
    classifier.partial_fit(X[50:], Y[50:].astype(str)).correct(X[:3], ["0"] * 3)
    assert classifier.classes_.tolist() == ["0", "1", "2", "3"]


def test_boolean_labels_stay_booleans_until_another_number_comes(tmp_path):
    SORNClassifier().fit(X, Y > 1).partial_fit(X[:1], [0]).save(tmp_path / "m")
    classifier = SORNClassifier.load(tmp_path / "m")
    assert classifier.predict(X).dtype == classifier.classes_.dtype == bool
    assert (
        classifier.explain(X[-1])[0].label
        is Model.load(tmp_path / "m").predict(X[-1])[0].label
        is True
    )
    assert repr(classifier.partial_fit(X[:1], [2]).classes_.tolist()) == "[0, 1, 2]"
