"""How good an image is: checks on its pixels, and a learned head on its embedding."""
