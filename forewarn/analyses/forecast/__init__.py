"""Is a process signal heading for its limit?"""
