"""Readings as they come: growing files, standard input and plant protocols."""
