"""The parts of the ReED network.

The package's name starts with an underscore so that it does not hide a module in a user's own
`models` folder.
"""
