"""The names of what can pick a study's trials. The command lists them without loading the train extra."""

from typing import Literal

Tuner = Literal["smpso", "smpso-untuned", "smpso-printed", "pso", "smo", "woa", "dho", "tpe", "random"]
