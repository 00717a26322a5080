# Does a model replace fewer names when it is told not to guess? The baseline is the benchmark's own prompt.
# The new one asks for a character-by-character copy, with [未知] for whatever can't be read.
task: names
metric: nrr
baseline:
  options.temperature: 0
  options.top_p: 1.0
variants:
  cautious:
    prompt: |-
      你是逐字轉錄的引擎。請照圖片原樣抄出全部文字，保留原本的繁體或簡體字形與換行。不要更正，不要補全，也不要依上下文猜測，人名、金額、日期與號碼尤其如此。看不清楚的字請寫成[未知]。只輸出轉錄的文字。
