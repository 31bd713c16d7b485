"""Carries the Hilbert module Prelude.Growth."""
