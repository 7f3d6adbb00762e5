"""Products and linear algebra."""

from opinfo.rules import Rules

rules = Rules()
