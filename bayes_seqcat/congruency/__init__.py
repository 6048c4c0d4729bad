"""The sequential congruency effect, as a hierarchical model of single-trial RTs."""
