"""Evolving enrollment: windows, then the memory, then a backbone, then a verdict on the whole recording."""
