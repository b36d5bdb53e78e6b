"""The parts of bench/run.py, and the peers that are written in Python."""
