"""What is expected. A model predicts each value from the ones before it, and judges nothing."""
