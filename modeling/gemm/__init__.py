"""The generative memory model of Joo et al. (2021): all that a study of memory for order needs, in one place."""

from modeling.checks.predicted_bets import predicted_bets
from modeling.gemm.demonstration import demo
from modeling.gemm.fitting import compare, error_rates, fit
from modeling.gemm.reporting import report
from modeling.gemm.results import fit_to_folder, load_results, split_reading
from modeling.memory.bets import bet_statistics, strategy_agreement
from modeling.memory.logs import trials_of_log
from modeling.memory.network import decision_variable
from modeling.memory.reading import read_data
from modeling.memory.recall import error_probability, from_paper_form
from modeling.memory.task import simulate
from stimuli.recency.rules import reward

__all__ = [
    "bet_statistics",
    "compare",
    "decision_variable",
    "demo",
    "error_probability",
    "error_rates",
    "fit",
    "fit_to_folder",
    "from_paper_form",
    "load_results",
    "predicted_bets",
    "read_data",
    "report",
    "reward",
    "simulate",
    "split_reading",
    "strategy_agreement",
    "trials_of_log",
]
