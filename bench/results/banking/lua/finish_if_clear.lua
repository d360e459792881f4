-- Ends the row if all the nearest examples have one label.
---@param text string
---@param signal {research: {result: string}[]}
---@return string
function finish_if_clear(text, signal)
  for _, example in ipairs(signal.research) do
    if example.result ~= signal.research[1].result then
      return text
    end
  end
  swarm.finish(signal.research[1].result)
  return text
end
