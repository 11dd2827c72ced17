"""Checked input: covariates, outcomes, and the ways to split them."""
