"""The `label` command: a page, its server, and the loop that chooses passages and refits a model.

The server's process runs no model, so that a click never waits for one. The learner and the
teacher each have a process of their own.
"""
