"""An analysis, run from data to report."""
