"""Bandnet, the bundled backbone: a small extractor whose enrollment is a set of cached tokens.

Axes: b batch, t frames (62.5 a second), k bands, f bins, n enrollment tokens.
A spectrum is (b, 2, t, f): the real plane, then the imaginary.
"""
