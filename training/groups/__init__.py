"""Fits the scorer of groups."""
