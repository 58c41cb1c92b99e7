"""The 14 observers of Yoo, Acerbi & Ma (2021)."""

from modeling.observers.observer import Observer

MODEL_NAMES = (
    *("VVO", "VFO", "VLO", "VSO", "VVM", "VFM", "VLM", "VSM"),
    *("FFO", "FLO", "FSO", "FFM", "FLM", "FSM"),
)
_NICKNAMES = {"VVO": "Use Uncertainty", "VSO": "Ignore Uncertainty"}

MODELS = [
    Observer(name[0], name[1], name[2], nickname=_NICKNAMES.get(name, ""), reference=name == "VVO")
    for name in MODEL_NAMES
]
PLACE = 1
SETS = {"paper": MODELS}
