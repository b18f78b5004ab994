# The required scenarios that fail, and why. The run also fails if one of these passes.
server:
  - logging-set-level        # logging: the server does not offer it, and logs to standard error
  - tools-call-with-logging  # logging: a tool cannot send log messages to the client
  - tools-call-sampling      # sampling: a tool cannot ask the client's model
