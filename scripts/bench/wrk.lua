-- Posts the same bodies over and over, and counts the answers that are results.
-- Arguments: a file with a body on each line, and a piece of text that only a real result has.

local threads, marker = {}, nil

-- Global, since that is all that done() can read of a thread.
results, first_wrong = 0, ""

function setup(thread)
  threads[#threads + 1] = thread
end

function init(arguments)
  local requests, sent = {}, 0
  wrk.method, marker = "POST", arguments[2]
  for body in io.lines(arguments[1]) do
    wrk.body = body
    requests[#requests + 1] = wrk.format()
  end
  -- Without this function, wrk sends its one body at less cost.
  if #requests > 1 then
    function request()
      sent = sent + 1
      return requests[sent % #requests + 1]
    end
  end
end

function response(status, _, body)
  if status == 200 and body:find(marker, 1, true) and not body:find('"isError":true', 1, true) then
    results = results + 1
  elseif first_wrong == "" then
    first_wrong = "The first other was HTTP " .. status .. ": " .. body
  end
end

function done(summary, latency)
  local total, wrong, errors = 0, "", summary.errors
  for _, thread in ipairs(threads) do
    total, wrong = total + thread:get("results"), wrong .. thread:get("first_wrong")
  end
  print(string.format(
    'figures: {"calls":%d,"results":%d,"socket_errors":%d,"duration_us":%d,"p99_us":%d}\n%s',
    summary.requests, total, errors.connect + errors.read + errors.write + errors.timeout,
    summary.duration, latency:percentile(99), wrong
  ))
end
