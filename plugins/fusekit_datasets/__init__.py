"""The public benchmarks, the demo sets, and users' own folders."""
