---@param text string
---@return table<string, boolean>
local function words_of(text)
  local words = {}
  for word in text:lower():gmatch("%w+") do
    words[word] = true
  end
  return words
end

-- The three sentences that share most with the question, where a rare word counts for more.
---@param text string
---@param signal {task: string}
---@return string
function best_sentences(text, signal)
  local sentences, holders = {}, {}
  for sentence in text:gsub("Source: [^\n]*", ""):gmatch("[^%s.][^.]*%.") do
    local words = words_of(sentence)
    sentences[#sentences + 1] = { text = sentence, words = words, score = 0 }
    for word in pairs(words) do
      holders[word] = (holders[word] or 0) + 1
    end
  end
  for word in pairs(words_of(signal.task)) do
    for _, sentence in ipairs(sentences) do
      sentence.score = sentence.score + (sentence.words[word] and math.log(#sentences / holders[word]) or 0)
    end
  end
  table.sort(sentences, function(a, b)
    return a.score > b.score
  end)
  local best = {}
  for rank = 1, math.min(3, #sentences) do
    best[rank] = sentences[rank].text
  end
  return table.concat(best, "\n")
end
