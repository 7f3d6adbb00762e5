"""Elementwise ops and special functions."""

from opinfo.rules import Rules

rules = Rules()
