# Does cleaning the answer make up for the prompt? Six experiments from two rounds of requests.
# The prompts are those of the Open Culture Foundation's 2026 study.
task: text
grid:
  prompt:
    long: |-
      你是一個專業的OCR文字辨識引擎。請仔細觀察圖片，只輸出圖片中看到的文字內容（繁體中文為主，若同時有英文或數字也一併輸出），只回傳純文字本身，不要輸出HTML標籤、Markdown或JSON等任何格式化標記，不要加任何解釋、前綴或後綴、標點符號以外的內容，不要翻譯，不要加引號。如果部分文字模糊、傾斜或被遮擋，也要盡量根據字形推斷最可能的字。
    short: |-
      請辨識圖片中的文字。只輸出辨識出的文字，不要有任何其他贅字、標點、說明或格式。
  postprocess: [none, minimal, aligned]
