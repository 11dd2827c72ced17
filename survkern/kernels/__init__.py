"""Kernels on clinical variables."""

from survkern.kernels.adaptive import AdaptiveKernel
from survkern.kernels.base import AdditiveKernel, Kernel
from survkern.kernels.classic import ClinicalKernel, EnsembleKernel, LinearKernel
from survkern.kernels.pairwise import PairwiseKernel

__all__ = [
    "AdaptiveKernel",
    "AdditiveKernel",
    "ClinicalKernel",
    "EnsembleKernel",
    "Kernel",
    "LinearKernel",
    "PairwiseKernel",
]
