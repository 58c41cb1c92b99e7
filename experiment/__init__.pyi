from .booth_check import check_booth as check_booth
from .demonstration import demo as demo
from .dialogs import launch as launch
from .launcher import init_study as init_study
from .running import run_visit as run_visit
from .session.markers import Marker as Marker
