"""Forecasts: simple ones are made, their errors are tracked, and a small fitted network weighs them."""
