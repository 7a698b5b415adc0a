"""What a server does unasked: timed jobs, and the copies under assets/."""
