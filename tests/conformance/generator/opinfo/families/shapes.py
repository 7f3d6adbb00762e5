"""Shapes and indexing."""

from opinfo.rules import Rules

rules = Rules()
