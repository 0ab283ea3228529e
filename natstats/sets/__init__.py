"""The tools for users' own sets of images. Nothing that validates a paper imports them."""
