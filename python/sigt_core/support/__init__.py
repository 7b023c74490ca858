"""What every stage needs: errors, limits, threads, seeds and safe file writing."""
