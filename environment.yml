# Python, R and the libraries that link against the C++ runtime, which must all
# come from one source. pip adds the rest from pyproject.toml.
name: survkern
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - r-base>=4.2
  - r-survival>=3.5
  - r-mass
  - rpy2>=3.6,<4
  - scikit-survival>=0.27,<1
  - numba>=0.61,<1
  - matplotlib-base>=3.10,<4
  - pyarrow-core>=17
  - libparquet
