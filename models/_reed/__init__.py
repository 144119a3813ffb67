"""The parts of the ReED network. The underscore keeps it from hiding a user's own module."""
