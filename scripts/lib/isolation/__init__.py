"""The check behind `scripts/chaos isolation`."""
