"""The saved-model format: one module per version, each with structs of its own."""
