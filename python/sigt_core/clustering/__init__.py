"""Runs one clusterer on one image."""
