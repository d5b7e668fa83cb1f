"""Questions about what has been learned, beyond a prediction."""
