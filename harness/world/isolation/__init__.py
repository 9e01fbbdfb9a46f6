"""A process for each instance of an environment, so that it behaves as it would alone.

`remote` is the simulator that a worker holds, and `host` the process at its other end. Those are forked by a small
`forkserver`, never by the worker, whose memory, threads, locks and signal handlers they would inherit.
"""
