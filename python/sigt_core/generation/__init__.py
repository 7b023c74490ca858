"""Specs, and the images that they describe."""
