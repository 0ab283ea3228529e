"""Statistics of small image patches. Angles are in radians, and divergences in nats."""
