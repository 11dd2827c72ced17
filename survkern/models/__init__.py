"""The fitted model and what reads it; the models that R fits; other libraries' models."""
