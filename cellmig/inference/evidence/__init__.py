"""The evidence of a model, by tempering and importance sampling, and the odds that follow from it."""
