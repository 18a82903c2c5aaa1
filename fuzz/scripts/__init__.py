"""Judges a sent script as a whole: once as it is, and once as a twin whose compilers do nothing."""
