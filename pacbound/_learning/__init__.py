"""The objectives, their loop, the boundary, and the contest that chooses among them."""
