"""Fits the network that weighs the simple forecasts."""
