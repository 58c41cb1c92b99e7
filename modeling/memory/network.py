"""The memory decision variable: a network's out-of-fold probability that a choice is correct."""

import copy
from typing import Any

import joblib
import numpy as np
import pandas as pd

from modeling.core.arrays import Floats
from modeling.memory.history import FEATURE_NEEDS

FOLDS, NETWORKS, PATIENCE, MAX_EPOCHS = 5, 10, 5, 200
MIN_OF_EACH_OUTCOME = 25
FULL = "Network, history"


def decision_variable(
    trials: pd.DataFrame, seed: int = 0, n_networks: int = NETWORKS
) -> tuple[pd.Series, pd.DataFrame]:
    """Each valid trial's decision variable, and each subject's out-of-fold `auc` with its baselines'.

    Features that the trials lack are left out. So are trials that lack one that others have, and
    subjects with fewer than 25 correct choices or errors: their values are NaN.
    """
    from sklearn.metrics import roc_auc_score  # scikit-learn is slow to import, and fits do without it

    tasks, variable = [], pd.Series(np.nan, index=trials.index)
    for subject, own in trials[trials["outcome"] != "invalid"].groupby("subject"):
        features = own[[name for name in FEATURE_NEEDS if name in own]].dropna(axis=1, how="all").dropna().astype(float)
        correct = (own.loc[features.index, "outcome"] == "correct").to_numpy()
        if min(correct.sum(), (~correct).sum()) >= MIN_OF_EACH_OUTCOME:
            sets = {
                "Constant": features[[]],
                "Network, ages": features[["target_age", "distractor_age"]],
                "Logistic, history": features,
                FULL: features,
            }
            tasks += [(subject, name, table, correct) for name, table in sets.items()]
    predictions = joblib.Parallel(-1 if n_networks > 2 else 1)(
        joblib.delayed(_out_of_fold)(table.to_numpy(), correct, n_networks if name.startswith("Network") else 0, seed)
        for _, name, table, correct in tasks
    )
    rows = []
    for (subject, name, table, correct), predicted in zip(tasks, predictions, strict=True):
        rows.append(
            {
                "subject": subject,
                "predictor": name,
                "features": table.shape[1],
                "n": len(table),
                "auc": roc_auc_score(correct, predicted),
            }
        )
        if name == FULL:
            variable[table.index] = predicted
    return variable, pd.DataFrame(rows)


def _out_of_fold(features: Floats, correct: np.ndarray, n_networks: int, seed: int) -> Floats:
    """Each fold is predicted from three others, with a fourth to choose when to stop and which network."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import StratifiedKFold
    from sklearn.preprocessing import StandardScaler

    predicted = np.full(len(correct), 0.5)
    folds = [test for _, test in StratifiedKFold(FOLDS, shuffle=True, random_state=seed).split(correct, correct)]
    for index, test in enumerate(folds if features.shape[1] else []):
        validation = folds[index - 1]
        train = np.setdiff1d(np.arange(len(correct)), np.r_[test, validation])
        x = StandardScaler().fit(features[train]).transform(features).astype(np.float32)
        if n_networks:
            tries = (
                _train(x[train], correct[train], x[validation], correct[validation], seed * NETWORKS + k)
                for k in range(n_networks)
            )
            model = min(tries, key=lambda found: found[0])[1]
        else:
            model = LogisticRegression(class_weight="balanced", max_iter=1000).fit(x[train], correct[train])
        predicted[test] = model.predict_proba(x[test])[:, 1]
    return predicted


def _train(x: Floats, y: np.ndarray, x_held: Floats, y_held: np.ndarray, seed: int) -> tuple[float, Any]:
    from sklearn.neural_network import MLPClassifier
    from sklearn.utils.class_weight import compute_sample_weight

    # scikit-learn's own early stopping watches accuracy; the paper's watches the loss.
    rng = np.random.RandomState(seed)
    network = MLPClassifier(
        (32, 32, 32), batch_size=min(128, len(y)), learning_rate_init=0.003, shuffle=False, random_state=rng
    )
    weights, held_weights = (compute_sample_weight("balanced", outcomes) for outcomes in (y, y_held))
    best, best_epoch = (np.inf, network), 0
    for epoch in range(MAX_EPOCHS):
        order = rng.permutation(len(y))  # its own shuffling checks the type of every batch, which is slow
        network.partial_fit(x[order], y[order], sample_weight=weights[order], classes=None if epoch else [False, True])
        given = network.predict_proba(x_held)[np.arange(len(y_held)), y_held.astype(int)]
        if (loss := -float(held_weights @ np.log(given + 1e-12))) < best[0]:
            best, best_epoch = (loss, copy.deepcopy(network)), epoch
        elif epoch - best_epoch >= PATIENCE:
            break
    return best
