from .change.settings import Settings as Settings
from .trials import Trials as Trials
from .trials import draw_trials as draw_trials
