"""Layers."""

from opinfo.rules import Rules

rules = Rules()
