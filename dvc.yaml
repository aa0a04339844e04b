# Snakemake is the only scheduler. Each stage asks it for one target, then checks the checksums.
# Outputs persist, so that a stage recomputes only the jobs that changed.
stages:
  # DVC cannot see installed code, nor the files that params.yaml names. So this quick stage always
  # runs, and writes the content keys on which the others depend.
  plan:
    cmd: slipfinder _keys
    always_changed: true
    params: [{params.yaml: null}] # for diffs and experiments; the keys say what each stage reads
    outs:
      - results/keys

  chains:
    cmd: snakemake all_chains && slipfinder _check chains
    deps: [results/keys/chains.txt]
    outs:
      - results/chains: {persist: true}

  decode:
    cmd: snakemake all_decode && slipfinder _check decode
    deps: [results/keys/decode.txt, results/chains]
    outs:
      - results/logits: {persist: true}

  rollouts:
    cmd: snakemake all_rollouts && slipfinder _check rollouts
    deps: [results/keys/rollouts.txt, results/chains, results/logits]
    outs:
      - results/rollouts: {persist: true}

  score:
    cmd: snakemake all_score && slipfinder _check score
    deps: [results/keys/score.txt]
    outs:
      - results/scores: {persist: true}

  traces:
    cmd: snakemake all_traces && slipfinder _check traces
    deps:
      [results/keys/traces.txt, results/chains, results/logits, results/rollouts, results/scores]
    outs:
      - results/traces: {persist: true}

  check:
    cmd: snakemake all_check && slipfinder _check check
    deps: [results/keys/check.txt, results/chains, results/logits, results/traces]
    outs:
      - results/checks: {persist: true}

  means:
    cmd: snakemake all_means && slipfinder _check means
    deps: [results/keys/means.txt, results/traces]
    outs:
      - results/means: {persist: true}

  residuals:
    cmd: snakemake all_residuals && slipfinder _check residuals
    deps: [results/keys/residuals.txt, results/traces, results/means]
    outs:
      - results/residuals: {persist: true}

  localize:
    cmd: snakemake all_localize && slipfinder _check localize
    deps: [results/keys/localize.txt, results/traces, results/checks, results/residuals]
    outs:
      - results/localization: {persist: true}

  redo:
    cmd: snakemake all_redo && slipfinder _check redo
    deps:
      [results/keys/redo.txt, results/chains, results/logits, results/checks, results/localization]
    outs:
      - results/redone: {persist: true}

  repair:
    cmd: snakemake all_repair && slipfinder _check repair
    deps: [results/keys/repair.txt, results/traces, results/localization, results/redone]
    outs:
      - results/repair: {persist: true}

  figures:
    cmd: snakemake all_figures && slipfinder _check figures
    deps: [results/keys/figures.txt, results/localization, results/repair]
    outs:
      - results/figures: {persist: true}
      - reports/figures: {persist: true, cache: false}
      - reports/plots: {persist: true, cache: false}

  report:
    cmd: snakemake all_report && slipfinder _check report
    deps:
      [results/keys/report.txt, results/traces, results/localization, results/repair, results/figures]
    outs:
      - results/report: {persist: true}
      - reports/report.html: {persist: true}
      - reports/report.md: {persist: true, cache: false}
      - reports/metrics.json: {persist: true, cache: false}
      - reports/comparison.csv: {persist: true, cache: false}
      - reports/comparison.svg: {persist: true, cache: false}
      - reports/comparison.pdf: {persist: true, cache: false}
      - reports/methods.csv: {persist: true, cache: false}
      - reports/methods.tex: {persist: true, cache: false}
      - reports/methods.svg: {persist: true, cache: false}
      - reports/methods.pdf: {persist: true, cache: false}
    metrics:
      - reports/summary.json: {persist: true, cache: false}

plots:
  - reports/plots/trend: {x: step, y: mean, title: Mean of analysis.signal by position}
  - reports/plots/dip: {x: offset, y: residual, title: Mean residual around the first slip}
  - reports/plots/localization:
      {template: bar_horizontal, x: found, y: method, title: First slip found}
