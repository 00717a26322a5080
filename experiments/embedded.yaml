# Runs on the embedded engine, with no server: ocrlab ablate experiments/embedded.yaml
benchmarks: [demo_words]
models: [ppocr]
baseline:
  layout: line
  postprocess: none
  scorer: strict
variants:
  find-lines:  # detect lines in each crop before reading it
    layout: page
  lenient:
    scorer: lenient
