"""Is a change better, worse or within noise?"""
