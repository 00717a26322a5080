# The seven rows of the Open Culture Foundation's 2026 ablation, with its prompts. Five need inference.
# As published: ocrlab ablate experiments/study.yaml --benchmark tc_str --model glm-ocr-q8
task: text
baseline:
  prompt: |-
    你是一個專業的OCR文字辨識引擎。請仔細觀察圖片，只輸出圖片中看到的文字內容（繁體中文為主，若同時有英文或數字也一併輸出），只回傳純文字本身，不要輸出HTML標籤、Markdown或JSON等任何格式化標記，不要加任何解釋、前綴或後綴、標點符號以外的內容，不要翻譯，不要加引號。如果部分文字模糊、傾斜或被遮擋，也要盡量根據字形推斷最可能的字。
  options:  # these and no others
    temperature: 0
    repeat_penalty: 1.6
    num_predict: 80
  ollama.endpoint: generate
  min_side: 0
  postprocess: aligned
  scorer: strict
variants:
  chat:
    ollama.endpoint: chat
  short-prompt:
    prompt: |-
      請辨識圖片中的文字。只輸出辨識出的文字，不要有任何其他贅字、標點、說明或格式。
  no-repeat-penalty:
    options.repeat_penalty: null  # the server's default: 1.1 in the study, and 1.0 from Ollama 0.32.10
  num-predict-25:
    options.num_predict: 25
  minimal:
    postprocess: minimal
  lenient:
    scorer: lenient
