"""Information measures on arrays of counts."""
