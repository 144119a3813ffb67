"""The learner, its loop and its losses."""
