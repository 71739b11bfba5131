"""Federated fault diagnosis for rotating machines."""
