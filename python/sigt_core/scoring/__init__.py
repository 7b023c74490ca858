"""Compares a result with its reference."""
