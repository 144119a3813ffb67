"""The committed measurements, and the scripts that make and draw them."""
