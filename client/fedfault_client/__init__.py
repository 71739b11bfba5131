"""The plant: recordings, features, local training and diagnosis."""
