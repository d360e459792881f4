---@alias Piece {source: string, text: string, page: integer?, sheet: string?}

---@param piece Piece
---@return string
local function citation(piece)
  if piece.page then
    local is_slide = piece.source:lower():match("%.pptx$")
    return piece.source .. (is_slide and ", slide " or ", page ") .. piece.page
  end
  return piece.sheet and piece.source .. ", sheet " .. piece.sheet or piece.source
end

---@param text string
---@return table<string, boolean>
local function words_of(text)
  local words = {}
  for word in text:lower():gmatch("[%w\128-\255]+") do
    words[word] = true
  end
  return words
end

-- How much of the answer stands in each piece. A word counts for less the more pieces have it.
---@param answer string
---@param pieces Piece[]
---@return number[]
local function support_in(answer, pieces)
  local words_of_pieces, support = {}, {}
  for index, piece in ipairs(pieces) do
    words_of_pieces[index] = words_of(piece.text)
    support[index] = 0
  end
  for word in pairs(words_of(answer)) do
    local holders = {}
    for index, words in ipairs(words_of_pieces) do
      if words[word] then
        table.insert(holders, index)
      end
    end
    for _, index in ipairs(holders) do
      support[index] = support[index] + 1 / #holders
    end
  end
  return support
end

-- Lists under the answer the places whose words it has taken, each once.
---@param result string
---@param signal {research: Piece[]}
---@return string
function with_sources(result, signal)
  local support = support_in(result, signal.research)
  local enough = math.max(0, table.unpack(support)) / 2
  local sources, seen = {}, {}
  for index, piece in ipairs(signal.research) do
    local place = citation(piece)
    if support[index] >= enough and not seen[place] then
      seen[place] = true
      table.insert(sources, "- " .. place)
    end
  end
  if #sources == 0 then
    return result
  end
  return result .. "\n\nSources:\n" .. table.concat(sources, "\n")
end
