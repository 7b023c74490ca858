"""Help for people who write plugins: a starting package, and the conformance kit."""
