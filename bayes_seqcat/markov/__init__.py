"""Latent Markov models of strategy shifts."""
