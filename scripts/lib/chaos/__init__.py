"""The check behind scripts/chaos."""
