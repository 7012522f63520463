"""What truesum.torch is made of."""
