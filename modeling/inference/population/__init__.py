"""Hierarchical fits of any model: a population, the people drawn from it, and effects between and within them."""
