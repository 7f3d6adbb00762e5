"""Turns the samples of PyTorch's op_db into conformance cases, and runs them."""
