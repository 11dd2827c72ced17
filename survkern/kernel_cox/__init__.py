"""The kernels under Cox's partial likelihood."""

from survkern.kernel_cox.estimator import KernelCox

__all__ = ["KernelCox"]
