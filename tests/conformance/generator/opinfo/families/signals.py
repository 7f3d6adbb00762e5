"""Fourier transforms and windows."""

from opinfo.rules import Rules

rules = Rules()
