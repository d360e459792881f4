-- The label with the most weight among the nearest examples, where the n-th nearest weighs 1/n.
---@param _ string
---@param signal {research: {result: string}[]}
---@return string
function favoured(_, signal)
  local weights, best = {}, signal.research[1].result
  for rank, example in ipairs(signal.research) do
    weights[example.result] = (weights[example.result] or 0) + 1 / rank
    if weights[example.result] > weights[best] then
      best = example.result
    end
  end
  return best
end
