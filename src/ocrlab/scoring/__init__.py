"""Turns labels and answers into scores, with pure functions.

Nothing here knows the workspace, a cache, a cluster or the terminal. It reads only its own tables and its
libraries', and starts only TeX, in a temporary folder.
"""
