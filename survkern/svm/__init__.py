"""The survival SVM: fitting, tuning, calibration and saved models."""

from survkern.svm.estimator import SurvivalSVM, load_model

__all__ = ["SurvivalSVM", "load_model"]
