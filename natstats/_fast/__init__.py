"""numba and SIMD versions of the searches and of training. Nothing else imports numba.

Each answers to `natstats.reference`, and everything runs without this folder.
"""
