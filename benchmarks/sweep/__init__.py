"""The sweep over sizes and frame counts. It has no peer, so the speed gate leaves it out."""
