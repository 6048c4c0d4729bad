"""Process models as plain arrays: probabilistic sequences, the SRN and ALCOVE."""
