"""A real board on a serial port: recording its samples, and checking its scores."""
