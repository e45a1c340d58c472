"""The flight recorder. `tap.py` runs beside the chains, and `writer.py` in a process of its own."""
