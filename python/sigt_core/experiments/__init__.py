"""The experiments that users start: verify, bench, sweep, and scoring stored maps."""
