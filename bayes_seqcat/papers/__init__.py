"""The published numbers of the two papers, and their reanalysis."""
