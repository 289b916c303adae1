"""The two built-in tasks: multi-exposure and multi-focus fusion."""
