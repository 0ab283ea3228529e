"""The 7-sphere of Lee, Pedersen and Mumford (2003). Arrays in, arrays out."""
