# The R packages that the benchmarks measure survkern against. `make peers` builds this in
# .venv-peers/, apart from survkern's own environment.
name: survkern-peers
channels:
  - conda-forge
  - nodefaults
dependencies:
  - r-base>=4.4
  - r-cmprsk
  - r-glmnet>=5
  - r-mgcv
  - r-ranger>=0.16
  - r-riskregression
