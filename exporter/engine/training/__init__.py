"""Fitting the trained detectors: when it happens, in which process, and what is reported about it."""

from exporter.engine.training.report import Report
from exporter.engine.training.service import Training

__all__ = ["Report", "Training"]
