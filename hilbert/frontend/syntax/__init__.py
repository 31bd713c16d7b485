"""Parses source text into syntax trees."""
