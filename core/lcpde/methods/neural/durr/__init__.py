"""The dynamically unfolding recurrent restorer of Zhang, Lu, Liu and Dong, arXiv:1805.07709."""
