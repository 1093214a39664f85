"""Which sensors move together, and are there operating modes?"""
