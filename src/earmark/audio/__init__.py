"""Reading, writing and transforming sound. Nothing here knows about voices."""
