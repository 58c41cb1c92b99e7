"""Posteriors and marginal likelihoods of any model, by adaptive importance sampling."""
