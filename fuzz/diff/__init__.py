"""Tells which layer of a model is wrong: on a target, or in a second version of the model."""
