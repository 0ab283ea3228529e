"""The published claims, how each is measured, and the rule that judges it."""
