"""What the judge is asked about memories, and how far its answers are believed."""
