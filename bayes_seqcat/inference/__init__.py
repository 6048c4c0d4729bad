"""What the model families share: compiling, searching, sampling, comparing and storing."""
