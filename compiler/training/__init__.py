"""Compiles the forward and the backward graph that AOTAutograd makes of a program."""
