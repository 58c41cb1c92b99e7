"""The observers' rivals, and the suffixes that add to a model."""

from functools import partial

from modeling.observers.observer import Observer
from modeling.observers.rivals.limits import LimitedObserver
from modeling.observers.rivals.noiseless import FixedCriterionDetection, ItemLimit, SignalDetection, Slots
from modeling.observers.rivals.noisy_slots import NoisySlots
from modeling.observers.rivals.overlays import BIAS, PULL, Overlay
from modeling.observers.rivals.variable_precision import VariablePrecision

# Variable and fixed precision, each with full use of uncertainty and with none.
_LIMITED = [LimitedObserver(Observer(name[0], name[1], name[2])) for name in ("VVO", "VSM", "FFO", "FSM")]
_SLOTS = [Slots(), ItemLimit(), NoisySlots(averaging=True), NoisySlots(averaging=False)]
_UNLIMITED = [SignalDetection(), FixedCriterionDetection(), VariablePrecision()]
_POWERS = [Observer(encoding, "P", rule) for encoding in "VF" for rule in "OM"]

MODELS = [*_SLOTS, *_UNLIMITED, *_POWERS]
PLACE = 2
SETS = {"rivals": [*_SLOTS, *_UNLIMITED, *_LIMITED], "power": _POWERS}
SUFFIXES = {"K": LimitedObserver.of, BIAS: partial(Overlay.adding, BIAS), PULL: partial(Overlay.adding, PULL)}
