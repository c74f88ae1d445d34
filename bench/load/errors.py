class BenchmarkError(Exception):
    """The figures would not mean what they claim."""
