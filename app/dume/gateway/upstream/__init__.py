"""The upstream: which one serves a model, the connection to it, and its reply on the way back."""
