"""The observers' rivals: item limits, slots and signal detection, and overlays that any model can take."""
