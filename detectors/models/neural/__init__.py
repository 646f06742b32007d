"""The CNN and the LSTM: one network for each signal, shared by its series after scaling each. Needs torch."""
