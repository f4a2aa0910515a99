# A scheduler that is already running, on a network you trust. It is left running afterwards.
kind: scheduler
address: tcp://scheduler.example.org:8786
timeout: 10 # seconds to wait for an answer
