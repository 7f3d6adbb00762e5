"""Ops that make tensors, draw them or cast them."""

from opinfo.rules import Rules

rules = Rules()
