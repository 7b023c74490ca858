"""Trials: planning, running, storing and summing them up."""
