"""The objectives and their loop, the boundary, the contest, and priors and posteriors."""
