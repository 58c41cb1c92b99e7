"""What a run file holds of a change-detection trial."""

from stimuli.trials import MAX_SET_SIZE

_TRIAL = {
    "set_size": "The number of items",
    "target": "The item that changed, from 1; 0 for none",
    "change_deg": "How far it turned, anticlockwise, in degrees",
    "probed": "The one item that the second display showed, from 1; n/a if it showed all",
    "delay_ms": "The planned delay",
    "first_display_ms": "The planned length of the first display",
    "change_rate": "The chance that this trial had a change",
    "response": "1 for change, 0 for no change",
    "response_time": "Seconds from the second display's onset to the key press",
    "confidence": "The rating from 1 to 4, where one was asked for",
    "first_onset": "When the first display appeared, in seconds on the run's clock",
    "first_offset": "When the first display went",
    "second_onset": "When the second display appeared",
    "second_offset": "When the second display went",
    "first_frames": "The frames planned for the first display",
    "delay_frames": "The frames planned for the delay",
    "second_frames": "The frames planned for the second display",
    "dropped_frames": "Frames missed between the first onset and the second offset",
}
_ITEM = {
    "ecc": "The eccentricity of item {}",
    "orientation": "The orientation of item {} in the first display, in degrees anticlockwise from horizontal",
    "x": "The position of item {}, in degrees right of fixation",
    "y": "The position of item {}, in degrees above fixation",
}


def columns(largest_set: int = MAX_SET_SIZE) -> dict[str, str]:
    items = range(1, largest_set + 1)
    return _TRIAL | {f"{name}{item}": meaning.format(item) for name, meaning in _ITEM.items() for item in items}
