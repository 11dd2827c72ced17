"""Judging models: validation, and comparison over shared splits."""
