"""From neighbours to an answer, and the `Predictor` that holds all that this needs."""
