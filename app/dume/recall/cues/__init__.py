"""What a human's turn asks of memory: to go on with earlier work, or to forget. No I/O."""
