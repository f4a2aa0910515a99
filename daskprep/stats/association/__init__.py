"""How strongly each predictor goes with the outcome."""
