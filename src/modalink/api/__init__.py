"""The library's public calls: pandas objects in, checked, and pandas objects out."""
