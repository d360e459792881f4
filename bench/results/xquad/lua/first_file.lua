---@param signal {research: {source: string}[]}
---@return string
function first_file(_, signal)
  local first = signal.research[1]
  return first and first.source:match("[^/]+$") or "none"
end
