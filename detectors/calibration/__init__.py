"""From predictions to scores and bands, for every detector."""
