"""The time integrals of retarded lines, done exactly."""
