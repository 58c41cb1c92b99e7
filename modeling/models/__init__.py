"""The built-in models. Every module here is read, and the models in its list `MODELS` join the catalogue.

A module may also have `SETS` of models by name, `SUFFIXES` that add to a model, and a `PLACE` in their order.
"""
