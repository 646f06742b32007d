"""Seasonal ARIMA with Fourier regressors for the day and the week: one model for each series."""
