"""Public data sets: fetched from their publishers' repositories, checked, cached and tidied.

>>> from bayes_seqcat import datasets
>>> frame = datasets.load("dccs")  # doctest: +SKIP
>>> print(frame.attrs["credit"])  # doctest: +SKIP
"""

from bayes_seqcat.data.datasets import credits, load

__all__ = ["credits", "load"]
