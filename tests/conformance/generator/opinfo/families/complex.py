"""Ops that make complex numbers or take them apart."""

from opinfo.rules import Rules

rules = Rules()
rules.takes("real conj conj_physical isreal", "int", "bool")
