"""Many runs with different settings and seeds, ranked."""
