"""Run work on files in supervised processes, within the machine's cores and memory.

The command and the server both go through `Scheduler`, and neither decodes a file in its own process.
"""
