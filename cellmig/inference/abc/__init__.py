"""Approximate Bayesian computation: samplers that accept by distance, and choice between simulators."""
