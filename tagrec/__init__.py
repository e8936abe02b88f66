"""A streaming tag recommender."""
