"""The networks that pull one voice out of a window of sound."""
