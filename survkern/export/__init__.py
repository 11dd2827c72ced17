"""A saved model for use without Python."""
