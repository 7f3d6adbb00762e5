"""Reductions, order and counting."""

from opinfo.rules import Rules

rules = Rules()
