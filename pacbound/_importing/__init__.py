"""A model of another library, rebuilt as a ReED with the same scores."""
