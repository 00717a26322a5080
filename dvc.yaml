# Code, model digests, local data and optional settings enter through small files that `probe` writes.
# So this file works in any workspace, and a stage reruns only when something it uses has changed.
stages:
  probe:
    cmd: python -m ocrlab stage probe
    always_changed: true
    outs:
      - data/probe: {cache: false, persist: true}  # else DVC would empty it before `probe` has looked
      - probe.lock: {cache: false, persist: true}
  fetch:
    foreach: ${run.benchmarks}
    do:
      cmd: python -m ocrlab stage fetch ${item}
      deps: ["data/probe/${item}/fetch.json"]
      params: ["benchmarks.${item}.task", "benchmarks.${item}.source"]
      outs: ["data/datasets/${item}.parquet"]
  fingerprint:
    foreach: ${run.benchmarks}
    do:
      cmd: python -m ocrlab stage fingerprint ${item}
      deps: ["data/probe/${item}/fingerprint.json", "data/datasets/${item}.parquet"]
      params: [run.limit]
      outs: ["data/samples/${item}.parquet"]
  smoke:  # preflight and approval; its output is constant and only orders the stages
    cmd: python -m ocrlab stage smoke
    deps: [data/probe/plans, data/samples]
    outs:
      - data/smoke.ok: {cache: false}
  infer:
    matrix: {benchmark: "${run.benchmarks}", model: "${run.models}"}
    cmd: python -m ocrlab stage infer ${item.benchmark} ${item.model}
    deps:
      - data/probe/plans/${item.benchmark}/${item.model}.json
      - data/samples/${item.benchmark}.parquet
      - data/smoke.ok
    outs: ["data/raw/${item.benchmark}/${item.model}.jsonl"]
  postprocess:
    foreach: ${run.benchmarks}
    do:
      cmd: python -m ocrlab stage postprocess ${item}
      deps: ["data/probe/${item}/postprocess.json", "data/raw/${item}", "data/samples/${item}.parquet"]
      params: [run.models, "benchmarks.${item}.postprocess"]
      outs: ["data/predictions/${item}"]
  score:
    foreach: ${run.benchmarks}
    do:
      cmd: python -m ocrlab stage score ${item}
      deps: ["data/probe/${item}/score.json", "data/predictions/${item}", "data/samples/${item}.parquet"]
      params: ["benchmarks.${item}.scorer"]
      outs: ["data/scores/${item}"]
  evaluate:  # the official evaluator, in Docker; writes {} for a benchmark that has none
    foreach: ${run.benchmarks}
    do:
      cmd: python -m ocrlab stage evaluate ${item}
      deps: ["data/probe/${item}/evaluate.json", "data/scores/${item}", "data/samples/${item}.parquet"]
      outs: ["data/official/${item}.json"]
  guard:  # grades the defences against replaced names; writes {} for a benchmark that has none
    foreach: ${run.benchmarks}
    do:
      cmd: python -m ocrlab stage guard ${item}
      deps: ["data/probe/${item}/guard.json", "data/scores/${item}", "data/samples/${item}.parquet"]
      outs: ["data/guards/${item}.json"]
  report:
    cmd: python -m ocrlab stage report
    deps: [data/probe/report.json, data/scores, data/official, data/guards]
    params: [run.benchmarks, run.models]
    outs: [data/report]
    metrics:
      - metrics/metrics.json: {cache: false}
    plots:
      - metrics/plots/custom/leaderboard.json:
          {cache: false, template: bar_horizontal, x: value, y: run, title: Leaderboard}
