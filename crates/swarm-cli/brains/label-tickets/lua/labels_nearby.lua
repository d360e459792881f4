-- Allows only the labels of the nearest examples, each once.
---@param _ string
---@param signal {research: {result: string}[]}
---@return string[]
function labels_nearby(_, signal)
  local labels, seen = {}, {}
  for _, example in ipairs(signal.research) do
    if not seen[example.result] then
      seen[example.result] = true
      labels[#labels + 1] = example.result
    end
  end
  if #labels == 0 then
    swarm.finish("unknown") -- no example shares a word with the ticket
  end
  return labels
end
