"""Source text to syntax trees."""
