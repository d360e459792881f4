---@alias Piece {source: string, text: string, page: integer?, sheet: string?}

---@param piece Piece
---@return string
local function citation(piece)
  if piece.page then
    return piece.source .. ", page " .. piece.page
  end
  return piece.sheet and piece.source .. ", sheet " .. piece.sheet or piece.source
end

-- Lists under the answer where its research came from, each place once.
---@param result string
---@param signal {research: Piece[]}
---@return string
function with_sources(result, signal)
  local sources, seen = {}, {}
  for _, piece in ipairs(signal.research) do
    local place = citation(piece)
    if not seen[place] then
      seen[place] = true
      sources[#sources + 1] = "- " .. place
    end
  end
  if #sources == 0 then
    return result
  end
  return result .. "\n\nSources:\n" .. table.concat(sources, "\n")
end
