"""The survival SVM: fitting, tuning and calibration."""

from survkern.svm.estimator import SurvivalSVM

__all__ = ["SurvivalSVM"]
