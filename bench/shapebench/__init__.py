"""The cases of bench/shapes.py."""
