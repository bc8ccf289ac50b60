"""A slow, obvious Drop7 in pure Python: the oracle that the compiled kernels are tested against.

It imports nothing from the product. A board is a string of 49 digits in reading order (top row
first, left to right): 0 empty, 1 to 7 numbered, 8 solid gray, 9 cracked gray.
"""
