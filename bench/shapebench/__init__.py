"""The cases of bench/shapes.py and bench/keyed.py, and what times them."""
