"""How well a model predicts: in a new cohort, or by cross-validation in its own."""

from survkern.evaluation.validation.external import validate
from survkern.evaluation.validation.internal import added_value, validate_internally
from survkern.evaluation.validation.results import InternalValidation, Validation

__all__ = ["InternalValidation", "Validation", "added_value", "validate", "validate_internally"]
