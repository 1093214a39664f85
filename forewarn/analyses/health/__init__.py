"""Is this machine still normal?"""
