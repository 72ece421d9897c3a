"""Which well, time and treatment each row belongs to."""
