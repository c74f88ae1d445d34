"""The check behind scripts/soak."""
