-- Lists under the answer where its research came from, each source once.
---@param result string
---@param signal {research: {source: string, text: string}[]}
---@return string
function with_sources(result, signal)
  local sources, seen = {}, {}
  for _, piece in ipairs(signal.research) do
    if not seen[piece.source] then
      seen[piece.source] = true
      sources[#sources + 1] = "- " .. piece.source
    end
  end
  if #sources == 0 then
    return result
  end
  return result .. "\n\nSources:\n" .. table.concat(sources, "\n")
end
