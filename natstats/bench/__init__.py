"""Timing implementations beside the default and its peers."""
