"""Power, recovery and calibration, by simulating and fitting many experiments."""
