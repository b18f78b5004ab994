# The required scenarios that fail, and why. The run also fails if one of these passes.
server:
  - input-required-result-basic-sampling           # sampling: a tool cannot ask the client's model
  - input-required-result-basic-list-roots         # roots: a tool cannot ask for the client's folders
  - input-required-result-multiple-input-requests  # wants a form, sampling and roots in one result
  - input-required-result-capability-check         # wants a sampling request for a client with no forms
