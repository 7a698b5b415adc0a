"""What the upstream is sent."""
