"""The ways in which a call is carried out, one for each kind of input."""
