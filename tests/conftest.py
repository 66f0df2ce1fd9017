import os
import signal

# The tests share the cores among themselves, and torch rounds differently on more threads.
os.environ["OMP_NUM_THREADS"] = "1"

# A shell starts background jobs with Ctrl-C ignored, which the processes under test inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
