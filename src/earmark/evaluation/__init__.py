"""Measuring how good an extraction is."""
