"""Find plugins, check what they offer, and keep their faults from spreading."""
