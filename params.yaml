# Every key is described in docs/params.md. Keep the block style: `dvc exp run -S` writes it back.
run:
  benchmarks:
  - demo_words
  - demo_names
  - demo_pages
  models:
  - ppocr
  limit:  # N: a seeded, stratified subset; a larger N contains the smaller
  approve_above: 200  # more new requests than this to a served model need approval
  concurrency: 1  # requests in flight
  timeout:  # seconds a request may take; empty: the task's own
  offline: false  # true: keep the recorded digests and server versions, and so the stored answers
ollama:  # for every Ollama model. A value beats the benchmark's; empty in both: not sent
  endpoint: generate
  think: false
  repeat_penalty: 1.0
  top_k: 64
  top_p: 0.95
  num_ctx: 65536
  temperature:
  num_predict:
  seed:
openai:  # likewise, for every OpenAI-compatible server
  top_p: 1.0
  reasoning_effort:  # none: switch thinking off
report:
  language: en  # or zh-TW
  summary_only: false  # true: no image or text of your documents, for sharing
models:  # all get the same prompt and options, unless they have a `recipe`
  ppocr:
    backend: rapidocr
  gemma4-e4b:
    backend: ollama
    tag: gemma4:e4b-it-qat
  glm-ocr:  # reported not to stop on Ollama 0.30 and later
    backend: ollama
    tag: glm-ocr:bf16
  glm-ocr-q8:
    backend: ollama
    tag: ggml-org/GLM-OCR-GGUF/GLM-OCR-Q8_0.gguf:latest
    source: a local import of ggml-org/GLM-OCR-GGUF from Hugging Face
  glm-4_6v-flash:
    backend: ollama
    tag: haervwe/GLM-4.6V-Flash-9B:latest
    source: a third-party build, by haervwe
  gemma4-e2b:
    backend: ollama
    tag: gemma4:e2b-it-qat
  gemma4-12b:
    backend: ollama
    tag: gemma4:12b-it-qat
  gemma4-26b:
    backend: ollama
    tag: gemma4:26b-a4b-it-qat
  gemma4-31b:
    backend: ollama
    tag: gemma4:31b-it-qat
  kimi-vl:
    backend: ollama
    tag: hf.co/mradermacher/Kimi-VL-A3B-Instruct-GGUF:Q4_K_M
    source: a third-party build, by mradermacher
  qwen3-vl-4b:  # this and the next always think; for crops, pull an -instruct tag
    backend: ollama
    tag: qwen3-vl:4b
  qwen3-vl-32b:
    backend: ollama
    tag: qwen3-vl:32b
  internvl3_5-4b:
    backend: ollama
    tag: internvl3.5:4b-q4_k_m
    source: a local import of a community GGUF
  internvl3_5-38b:
    backend: ollama
    tag: internvl3.5:38b-q4_k_m
    source: a local import of a community GGUF
  # These have their makers' recipes, in place of the shared prompt and options: see docs/backends.md.
  deepseek-ocr:
    backend: ollama
    tag: deepseek-ocr
    recipe:
      text:
        prompt: "\nFree OCR."
        options:
          temperature: 0
          num_predict: 8192
        postprocess: clean
      pages:
        prompt: "\n<|grounding|>Convert the document to markdown."
        options:
          temperature: 0
          num_predict: 8192
        postprocess: page
  granite-docling:
    backend: ollama
    tag: ibm/granite-docling:258m
    recipe:
      names:
        prompt: Convert this page to docling.
        options:
          temperature: 0
          num_predict: 8192
          stop: [</doctag>]
        postprocess: clean
      pages:
        prompt: Convert this page to docling.
        options:
          temperature: 0
          num_predict: 8192
          stop: [</doctag>]
        postprocess: page
  glm-ocr-native:
    backend: ollama
    tag: hf.co/ggml-org/GLM-OCR-GGUF:Q8_0
    recipe:
      text:
        prompt: 'Text Recognition:'
        options:
          temperature: 0
          num_predict: 8192
          top_k: 1
          repeat_penalty: 1.1
        postprocess: clean
  paddleocr-vl:
    backend: openai
    tag: PaddlePaddle/PaddleOCR-VL
    base_url: http://localhost:8000/v1
    recipe:
      text:
        prompt: 'OCR:'
        options:
          num_predict: 4096
        postprocess: clean
benchmarks:
  demo_words:
    task: text
    source:
      path: data/demo/words/labels.tsv
    layout: line
    prompt: |-
      請辨識圖片中的文字。只輸出辨識出的文字，不要有任何其他贅字、標點、說明或格式。
    prompt_file:  # a text file that beats `prompt`
    options:
      temperature: 0
      num_predict: 80
    min_side: 32
    postprocess: clean
    scorer: strict
    evaluator:
  demo_names:
    task: names
    source:
      path: data/demo/names/labels.jsonl
    layout: page
    prompt: |-
      請辨識圖片中的全部文字，依原本的換行輸出。只輸出文字，不要加任何說明。
    prompt_file:
    options:
      temperature: 0
      num_predict: 2048
    min_side: 32
    postprocess: clean
    scorer: strict
    evaluator:
    guards:
      template: data/demo/names/template.yaml
      known_names: data/demo/names/known_names.txt
      hybrid: ppocr  # the model that reads the fields again
      stability: 0  # extra readings of each document
    thresholds:
      cer: 0.02
      nrr: 0.01
  demo_pages:
    task: pages
    source:
      path: data/demo/pages/labels.json
    layout: page
    prompt: |-
      請將這一頁文件完整解析為 Markdown。依照原始閱讀順序保留所有可見文字；標題、段落、清單與程式碼請使用適當的 Markdown；表格請以能保留列、欄與合併儲存格結構的 HTML table 輸出；行內公式與獨立公式請使用 LaTeX；不要描述圖片內容，不要加入解釋、前言、結語或 code fence，只輸出解析後的文件內容。
    prompt_file:
    options:
      temperature: 1.0
      num_predict: 16384
      seed: 20260731
    cut_loops: false  # true: end an answer once it is plainly a loop
    min_side: 32
    postprocess: page
    scorer: strict
    cdm: false  # so that the committed metrics do not depend on TeX; true adds cdm and overall
    evaluator:
  tc_str:
    task: text
    source:
      url: https://storage.googleapis.com/esun-ai/TC-STR.tar.gz
      path:  # the archive or its unpacked folder, if you have it already
      labels: TC-STR/test_labels.txt
      name_pattern: (?P<category>[a-z]+)_
    fingerprint: 
      01b54a9a81669d36ff951963be8c263a54beb40084071d5b47a72adbac3e1362
    layout: line
    prompt: |-
      你是一個專業的OCR文字辨識引擎。請仔細觀察圖片，只輸出圖片中看到的文字內容（繁體中文為主，若同時有英文或數字也一併輸出），只回傳純文字本身，不要輸出HTML標籤、Markdown或JSON等任何格式化標記，不要加任何解釋、前綴或後綴、標點符號以外的內容，不要翻譯，不要加引號。如果部分文字模糊、傾斜或被遮擋，也要盡量根據字形推斷最可能的字。
    prompt_file:
    options:
      temperature: 0
      num_predict: 80
    min_side: 32
    require_gpu: true
    postprocess: none  # as in the study; `clean` converts a model's own format
    scorer: strict
    evaluator:
  omnidocbench:  # v1.6. For research only, not for commercial use
    task: pages
    source:
      hub: opendatalab/OmniDocBench
      revision: d386947f7fc3bafdcd756c8485845a2f43a19875
      path:  # OmniDocBench.json or its folder, if you have it already
      labels: OmniDocBench.json
      labels_sha256: 
        a45cd84b04ad8b793e775089640e6b681209abea33ead54c1828ddca35fae496
      count: 1651
    layout: page
    prompt: |-
      請將這一頁文件完整解析為 Markdown。依照原始閱讀順序保留所有可見文字；標題、段落、清單與程式碼請使用適當的 Markdown；表格請以能保留列、欄與合併儲存格結構的 HTML table 輸出；行內公式與獨立公式請使用 LaTeX；不要描述圖片內容，不要加入解釋、前言、結語或 code fence，只輸出解析後的文件內容。
    prompt_file:
    options:
      temperature: 1.0
      num_predict: 16384
      seed: 20260731
    cut_loops: false  # true: end an answer once it is plainly a loop
    min_side: 32
    require_gpu: true
    postprocess: page
    scorer: strict
    cdm: true
    evaluator: 
      ghcr.io/zeng-weijun/omnidocbench-eval@sha256:6116ad72172e763b5c43e963d5efebf2093f2362b975f58156ce4f6c9142e617
    evaluator_timeout: 600
  olmocr_bench:  # ODC-BY 1.0. Needs: pip install 'ocrlab[olmocr]'
    task: olmocr
    source:
      hub: allenai/olmOCR-bench
      revision: 54a96a6fb6a2bd3b297e59869491db4d3625b711
      path:  # bench_data or the folder that holds it, if you have it already
      labels: bench_data/
      count: 1403
    layout: page
    prompt: |-
      Write out this page as Markdown, in its natural reading order. Leave out headers, footers and page numbers. Write formulas as LaTeX between \( \) or \[ \], and tables as HTML. Add nothing.
    prompt_file:
    options:
      temperature: 0
      num_predict: 8000
    cut_loops: false
    min_side: 32
    pdf_side: 2048
    require_gpu: true
    postprocess: clean
    scorer: strict
    check_disallowed_characters: true  # the official rule: Chinese, Japanese and emoji fail a page
    evaluator:
  ocrbench:  # for a copy that you have: see docs/metrics.md
    task: questions
    source:
      path: data/OCRBench/OCRBench.json
      images: OCRBench_Images
      labels_sha256: 
        df75957e75ea052e9f38f2c67a4f6676103998517345cf49ef7d03b62c835864
      count: 1000
    layout: page
    prompt: '{question}'
    prompt_file:
    options:
      temperature: 0
      num_predict: 256
    min_side: 32
    postprocess: clean
    scorer: strict
    rank_by: contains  # OCRBench's own score
