"""Simulated cohorts with a known truth, and a study of the models on them."""
